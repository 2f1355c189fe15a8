"""`rancher-system-agent sentinel`."""

import json
import os
import sys
import threading
from pathlib import Path

from . import linux, log
from .follower import Follower
from .remote import Remote

_CONNECTION_INFO = Path("/var/lib/rancher/agent/rancher2_connection_info.json")


def main() -> None:
    log.line("info", "Rancher System Agent version v0.3.14 (0000000) is starting")
    log.line("info", f"Using directory {linux.WORK} for work")
    log.line("info", "Starting remote watch of plans")
    remote = Remote(json.loads(_CONNECTION_INFO.read_text()))
    try:
        remote.get()
    except OSError as error:
        log.line("fatal", f"error while connecting to Kubernetes cluster: {error}")
        sys.exit(1)
    changed = threading.Event()
    threading.Thread(target=remote.watch, args=(changed.set,), daemon=True).start()
    follower = Follower(remote.get, remote.patch, linux.apply, linux.probe, log.line, float(os.environ["LAB_COOLDOWN"]))
    while True:
        changed.clear()
        try:
            settled = follower.step()
        except OSError as error:
            log.line("error", f"[K8s] encountered an error while attempting to update the secret: {error}")
            settled = True
        changed.wait(5 if settled else 0.5)
