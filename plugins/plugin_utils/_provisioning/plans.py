"""How a machine's plan stands, from its Secret. A plan embeds tokens and S3 keys, so none of it is passed on."""

from __future__ import annotations

import base64
import contextlib
import hashlib
import json

from ...module_utils._types import Json

SECRET_TYPE = "rke.cattle.io/machine-plan"


def _number(value: bytes, default: int) -> int:
    with contextlib.suppress(ValueError):
        return int(value)
    return default


def _unhealthy(statuses: bytes) -> list[str]:
    with contextlib.suppress(ValueError, AttributeError):
        return sorted(name for name, status in json.loads(statuses).items() if not status.get("healthy"))
    return []


def summary(secret: Json) -> Json | None:
    """None for a machine that has been given no plan yet."""

    def value(name: str) -> bytes:
        return base64.b64decode((secret.get("data") or {}).get(name) or "")

    if not value("plan"):
        return None
    checksum, state = hashlib.sha256(value("plan")).hexdigest(), value("plan-state").decode(errors="replace")
    # The count of an earlier plan stays in the Secret.
    failures = _number(value("failure-count"), 0) if value("failed-checksum") == checksum.encode() else 0
    threshold, most = _number(value("failure-threshold"), 1), _number(value("max-failures"), -1)
    in_sync = state == "succeeded" or (state != "in-progress" and value("plan") == value("appliedPlan"))
    return {
        "checksum": checksum,
        "in_sync": in_sync,
        "failures": failures,
        "has_failed": state == "failed" or (failures > 0 and 0 <= threshold <= failures),
        "gives_up": state == "failed" or 0 < most <= failures,
        "unhealthy_probes": _unhealthy(value("probe-statuses")),
    }
