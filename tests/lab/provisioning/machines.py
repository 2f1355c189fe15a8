"""A Machine with its plan Secret, as the planner sees and changes them."""

from __future__ import annotations

import copy
import json

from tests.lab.provisioning import conditions, names
from tests.lab.provisioning.agent.secret import checksum, decode, encode
from tests.lab.provisioning.outcomes import HardError, Waiting
from tests.lab.provisioning.release import Release
from tests.lab.rancher.api import Api, Json
from tests.lab.rancher.objects import timestamp

_PLAN_ERROR = "error applying plan -- check rancher-system-agent.service logs on node for more information"


def load(api: Api, release: Release) -> list[Machine]:
    """Sorted by name, which says nothing about the host."""
    selector = {"labelSelector": f"cluster.x-k8s.io/cluster-name={names.NAME}"}
    secrets = {each["metadata"]["name"]: each for each in api.list(names.SECRETS, **selector)}
    pairs = (
        (each, secrets.get(f"{each['metadata']['name']}-machine-plan")) for each in api.list(names.MACHINES, **selector)
    )
    return [Machine(api, release, body, secret) for body, secret in pairs if secret]


class Machine:
    def __init__(self, api: Api, release: Release, body: Json, secret: Json) -> None:
        self._api, self._release = api, release
        self.body, self.secret = body, secret
        self.name: str = body["metadata"]["name"]
        self.node: str = body.get("status", {}).get("nodeRef", {}).get("name", "")
        self.identity: str = body["metadata"]["labels"].get(names.MACHINE_ID, "")
        self.is_deleting = "deletionTimestamp" in body["metadata"]
        self.is_windows = secret["metadata"]["labels"].get(names.OS) == "windows"
        self.is_server = self.has("etcd") or self.has("control-plane")
        self.can_be_init = self.has("etcd") and not self.is_deleting

    def has(self, role: str) -> bool:
        return self.secret["metadata"]["labels"].get(f"rke.cattle.io/{role}-role") == "true"

    def note(self, key: str) -> str:
        return str(self.secret["metadata"]["annotations"].get(key, ""))

    @property
    def is_init(self) -> bool:
        return self.secret["metadata"]["labels"].get(names.INIT_NODE) == "true"

    @property
    def data(self) -> dict[str, bytes]:
        return decode(self.secret)

    @property
    def plan(self) -> Json | None:
        return json.loads(self.data.get("plan") or "null")

    @property
    def in_sync(self) -> bool:
        return self.data.get("plan") == self.data.get("appliedPlan")

    @property
    def probes(self) -> dict[str, bool]:
        statuses = json.loads(self.data.get("probe-statuses") or "{}")
        return {name: bool(status.get("healthy")) for name, status in statuses.items()}

    @property
    def unhealthy(self) -> list[str]:
        return sorted(name for name, healthy in self.probes.items() if not healthy)

    @property
    def failed(self) -> bool:
        data = self.data
        if "plan-state" in data:
            return data["plan-state"] == b"failed"
        threshold = int(data.get("failure-threshold") or 1)
        return self._is_current("failed-checksum") and 0 < threshold <= int(data.get("failure-count") or 0)

    def mark_init(self, chosen: bool) -> None:
        if chosen != self.is_init:
            self._patch({"labels": {names.INIT_NODE: "true" if chosen else None}}, {})

    def deliver(self, plan: Json, joined_to: str, max_failures: int | None, threshold: int | None) -> None:
        data = {
            "plan": json.dumps(plan),
            "probe-statuses": None,
            "max-failures": max_failures,
            "failure-threshold": threshold,
        }
        if self._release.has_plan_state:
            data["plan-state"] = "pending"
        notes = {names.JOINED_TO: joined_to, "rke.cattle.io/plan-last-updated": timestamp()}
        self._patch({"annotations": notes}, data)

    def see_through(self, what: str, plan: Json, joined_to: str, max_failures: int, threshold: int) -> None:
        """Returns only once the plan is applied and healthy."""
        if self.plan != plan:
            self.deliver(plan, joined_to, max_failures, threshold)
            raise Waiting(f"starting {what}")
        if self.failed:
            raise HardError(f"operation {what} failed")
        if not self.in_sync:
            raise Waiting(f"waiting for {what}")
        if self.unhealthy:
            raise Waiting(f"waiting for {what} probes")

    def acknowledge(self) -> None:
        """Rancher's answer to the agent's report. It is not the agent that writes appliedPlan."""
        if self._is_current("applied-checksum") and not self.in_sync:
            self._patch({}, {"appliedPlan": self.data["plan"]})
        if self._is_current("failed-checksum"):
            self.set_condition("PlanApplied", "False", reason="Error", severity="Error", message=_PLAN_ERROR)
        else:
            self.set_condition("PlanApplied", "True")

    def set_condition(self, kind: str, value: str, **details: str) -> None:
        status = copy.deepcopy(self.body.get("status", {}))
        conditions.put(status, kind, value, "lastTransitionTime", **details)
        if status != self.body.get("status"):
            self.body = self._api.replace({**self.body, "status": status}, "status")

    def remove_by_force(self) -> None:
        self._api.patch(f"{names.MACHINES}/{self.name}", {"metadata": {"finalizers": None}})

    def _is_current(self, key: str) -> bool:
        return self.data.get(key) == checksum(self.data.get("plan", b"")).encode()

    def _patch(self, metadata: Json, data: Json) -> None:
        where = f"{names.SECRETS}/{self.secret['metadata']['name']}"
        self.secret = self._api.patch(where, {"metadata": metadata, "data": encode(data)})
