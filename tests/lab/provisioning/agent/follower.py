"""Decide whether a plan is due, and report what came of it. The same on Linux and on Windows."""

from __future__ import annotations

import gzip
import json
import time
from collections.abc import Callable
from typing import Any

from .secret import checksum, decode, encode

Json = dict[str, Any]
# Only an instruction with saveOutput leaves its output in the Secret, and none of a snapshot or a restore has it.
_NO_OUTPUT = gzip.compress(b"{}", mtime=0)
_NO_FAILURE = {"failure-count": 0, "failed-checksum": "", "failed-output": ""}
_PROBE_FAILURES = 2


class Follower:
    """One for each start of the agent. `apply` takes the plan, its checksum and the attempt's number."""

    def __init__(
        self,
        get: Callable[[], Json],
        patch: Callable[[Json], Json],
        apply: Callable[[Json, str, int], bool],
        probe: Callable[[Json], bool],
        log: Callable[[str, str], object],
        cooldown: float,
    ) -> None:
        self._get, self._patch, self._apply, self._probe, self._log = get, patch, apply, probe, log
        self._cooldown = cooldown
        self._fresh = True
        self._retry_at = 0.0

    def step(self) -> bool:
        """True if there is nothing to look at again soon."""
        data = decode(self._get())
        if not data.get("plan"):
            return True
        plan, digest = json.loads(data["plan"]), checksum(data["plan"])
        report: Json = {}
        if self._is_due(data, digest):
            report = self._run(plan, digest, data)
            time.sleep(max((probe["initialDelaySeconds"] for probe in plan.get("probes", {}).values()), default=0))
        elif data.get("failed-checksum", b"") not in (b"", digest.encode()):
            # Back at the plan that last succeeded, which is therefore not run again.
            report = dict(_NO_FAILURE)
        before = json.loads(data.get("probe-statuses", b"{}"))
        statuses = {name: self._status(probe, before.get(name, {})) for name, probe in plan.get("probes", {}).items()}
        if statuses != before or "probe-statuses" not in data:
            report["probe-statuses"] = json.dumps(statuses, separators=(",", ":"))
        if report:
            self._report(report, data["plan"])
        return all(status.get("successCount") for status in statuses.values()) and time.monotonic() > self._retry_at

    def _is_due(self, data: dict[str, bytes], digest: str) -> bool:
        fresh, self._fresh = self._fresh, False
        if state := data.get("plan-state"):
            return state in (b"pending", b"in-progress")
        if fresh:
            self._log("info", "Detected first start, force-applying one-time instruction set")
        failures, limit = int(data.get("failure-count") or 0), int(data.get("max-failures") or -1)
        if not failures or data.get("failed-checksum") != digest.encode():
            return fresh or data.get("applied-checksum") != digest.encode()
        if 0 <= limit <= failures:
            text = f"Maximum failure threshold exceeded for plan with checksum value of {digest}"
            self._log("error", f"[K8s] {text}, (failures: {failures}, threshold: {limit})")
            return False
        return time.monotonic() >= self._retry_at

    def _run(self, plan: Json, digest: str, data: dict[str, bytes]) -> Json:
        failures, state = int(data.get("failure-count") or 0), data.get("plan-state")
        if state == b"pending":
            self._report({"plan-state": "in-progress"}, data["plan"])
        report: Json = {"last-apply-time": time.strftime("%a %b %e %H:%M:%S UTC %Y", time.gmtime())}
        report["applied-periodic-output"] = _NO_OUTPUT
        succeeded = self._apply(plan, digest, 1 if state == b"pending" else failures + 1)
        if state:
            report["plan-state"] = "succeeded" if succeeded else "failed"
        if succeeded:
            report.update({"applied-checksum": digest, "applied-output": _NO_OUTPUT, **_NO_FAILURE})
            return {**report, "success-count": int(data.get("success-count") or 0) + 1}
        self._retry_at = time.monotonic() + self._cooldown
        report.update({"failed-checksum": digest, "failed-output": _NO_OUTPUT, "failure-count": failures + 1})
        if data.get("applied-checksum") == digest.encode():
            report["applied-checksum"] = ""
        return {**report, "success-count": 0}

    def _status(self, probe: Json, before: Json) -> Json:
        if self._probe(probe):
            return {"healthy": True, "successCount": 1}
        failures = min(before.get("failureCount", 0) + 1, _PROBE_FAILURES)
        tolerated = before.get("healthy") and failures < _PROBE_FAILURES
        return {**({"healthy": True} if tolerated else {}), "failureCount": failures}

    def _report(self, report: Json, plan: bytes) -> None:
        latest = self._get()
        if decode(latest).get("plan") != plan:
            return
        metadata = latest["metadata"]
        self._patch({"metadata": {"resourceVersion": metadata["resourceVersion"]}, "data": encode(report)})
        self._log("info", f"[K8s] updated plan secret {metadata['namespace']}/{metadata['name']} with feedback")
