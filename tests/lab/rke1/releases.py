"""Which release the stand-in claims to be, and what changed between releases."""

from __future__ import annotations

import os
import re

from tests.lab.tools import ETCD_VERSIONS, KUBERNETES_VERSION

VARIABLE = "LIFEBOAT_LAB_RKE_VERSION"
CLAIMED = os.environ.get(VARIABLE) or "v1.6.3"
_NUMBER = tuple(map(int, re.findall(r"\d+", CLAIMED)[:3]))

CHECKS_BEFORE_WIPING = _NUMBER >= (0, 2, 0)
ZIPS_SNAPSHOTS = _NUMBER >= (0, 2, 5)
NOTICES_MISSING_SNAPSHOT = _NUMBER >= (0, 2, 5)
HAS_S3_FOLDER = _NUMBER >= (0, 2, 7)
LISTS_VERSIONS = _NUMBER >= (0, 3, 0)
PICKS_SOURCE_BY_NAME = _NUMBER < (1, 1, 0)
VALIDATES_CERTIFICATES = _NUMBER >= (1, 1, 0)
CLEANS_UP_AFTER_RESTORE = _NUMBER >= (1, 1, 0)
KEEPS_STATE_IN_ZIP = _NUMBER >= (1, 1, 5)
TOLERATES_FAILED_SAVES = _NUMBER >= (1, 3, 13)
FALLS_BACK_FROM_S3 = _NUMBER >= (1, 3, 13)
KEEPS_STATE_IN_SECRET = _NUMBER >= (1, 5, 10) or (1, 4, 19) <= _NUMBER < (1, 5, 0)

# All of these run the lab's one set of binaries.
DEFAULT_KUBERNETES = f"v{KUBERNETES_VERSION}-rancher1-1"
LISTED_KUBERNETES = ("v1.33.7-rancher1-1", DEFAULT_KUBERNETES)
# Upstream lists only the newest patch of each minor release, but accepts older ones.
ACCEPTED_KUBERNETES = (*LISTED_KUBERNETES, "v1.34.1-rancher1-1")

ETCD_IMAGE = f"lab.invalid/rancher/mirrored-coreos-etcd:v{ETCD_VERSIONS['3.5']}"
KUBERNETES_IMAGE = f"lab.invalid/rancher/hyperkube:v{KUBERNETES_VERSION}-rancher1"
TOOLS_IMAGE = "lab.invalid/rancher/rke-tools:v0.1.103"
