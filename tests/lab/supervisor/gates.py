"""Behaviour that depends on the release that the stand-in claims to be."""

from __future__ import annotations

import re
from dataclasses import dataclass

# For each minor release, the first (patch, revision) with the change. Later minors have it, earlier ones never do.
_FIRST = {
    "reset refuses server": {25: (15, 1), 26: (10, 1), 27: (7, 1), 28: (3, 1)},
    "s3 retention flag": {31: (12, 1), 32: (8, 1), 33: (4, 1), 34: (0, 1)},
    "shutdown logs an error": {31: (14, 1), 32: (10, 1), 33: (6, 1), 34: (2, 1)},
    "tombstone is fatal": {32: (12, 1), 33: (8, 1), 34: (4, 1), 35: (1, 1)},
    "zip restore is broken": {32: (13, 2), 33: (10, 1), 34: (6, 1), 35: (3, 1)},
    "save spares s3": {32: (13, 2), 33: (10, 1), 34: (6, 1), 35: (3, 1)},
}


@dataclass(frozen=True)
class Release:
    product: str  # rke2 or k3s
    version: str  # such as v1.34.3+rke2r1

    def has(self, gate: str) -> bool:
        match = re.fullmatch(r"v1\.(\d+)\.(\d+)\+(?:rke2r|k3s)(\d+)", self.version)
        if not match:
            raise ValueError(f"{self.version!r} is no RKE2 or K3s version")
        minor, patch, revision = map(int, match.groups())
        first = _FIRST[gate]
        return (patch, revision) >= first[minor] if minor in first else minor > max(first)

    @property
    def is_rke2(self) -> bool:
        return self.product == "rke2"

    @property
    def supervisor_port(self) -> int:
        return 9345 if self.is_rke2 else 6443

    @property
    def local_api_port(self) -> int:
        """On loopback: the API server, or else a load balancer in front of the others."""
        return 6443 if self.is_rke2 else 6444
