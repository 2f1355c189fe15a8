"""Loopback ports that stay free while the server that owns them is stopped."""

from __future__ import annotations

import random
import socket
from contextlib import ExitStack

from tests.lab.errors import LabError

# Below the range from which Linux gives ports to outgoing connections.
_RANGE = range(20000, 30000)


def reserve(stack: ExitStack) -> int:
    """A free port that no other cluster on this machine will pick until `stack` closes."""
    for port in random.SystemRandom().sample(_RANGE, 200):
        claim = socket.socket(socket.AF_UNIX)
        try:
            claim.bind(f"\0lifeboat-lab-port-{port}")
            with socket.socket() as probe:
                probe.bind(("127.0.0.1", port))
        except OSError:
            claim.close()
        else:
            stack.enter_context(claim)
            return port
    raise LabError("no free port on 127.0.0.1")
