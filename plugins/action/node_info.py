"""Parses a host's raw configuration on the controller, and passes on no secret."""

from __future__ import annotations

import time

from ..module_utils._errors import LifeboatError
from ..module_utils._findings import Finding, blocker
from ..module_utils._types import Json
from ..modules.node_info import ARGUMENT_SPEC
from ..plugin_utils._action import LifeboatAction
from ..plugin_utils._checks.hosts import on_host
from ..plugin_utils._evidence import certificates
from ..plugin_utils._evidence import layout as layouts


class ActionModule(LifeboatAction):
    def perform(self, arguments: Json) -> Json:
        _, options = self.validate_argument_spec(ARGUMENT_SPEC)
        findings: list[Finding]
        evidence: Json = {}
        try:
            evidence = self._discover(arguments)
            findings = layouts.findings(evidence["layout"])
        except LifeboatError as error:
            findings = [blocker(error.code, error.message, error.fix)]
        layout, facts = evidence.get("layout", {}), evidence.get("facts", {})
        etcd, kubelet = layout.get("etcd") or {}, layout.get("kubelet") or {}
        snapshots = evidence.get("storage", {}).get("snapshots", [])
        return {
            "changed": False,
            "distribution": layout.get("distribution"),
            "roles": layouts.roles(layout) if layout else [],
            "node_name": kubelet.get("node") or etcd.get("name") or facts.get("hostname"),
            "data_dir": etcd.get("data_dir"),
            "snapshot_dir": layout.get("snapshot_dir", options["snapshot_dir"]),
            "snapshots": [{name: each[name] for name in ("path", "size", "created")} for each in snapshots],
            "server_url": kubelet.get("server_url"),
            "s3": None,
            "rancher_managed": facts.get("rancher_agent", False),
            "findings": [on_host(finding, self.host) for finding in findings],
            "private": evidence,
        }

    def _discover(self, arguments: Json) -> Json:
        if getattr(self._connection._shell, "_IS_WINDOWS", False):
            message = "This is a Windows host, which this release does not handle."
            raise LifeboatError(message, "Leave it out with lifeboat_hosts.", "distribution_unsupported")
        answer = self.call("node_info", arguments)
        seen_at = time.time()
        if error := answer.get("error"):
            code = "host_unreadable" if error["code"] == "step_failed" else error["code"]
            raise LifeboatError(error["message"], error["fix"], code)
        raw = answer["raw"]
        layout = layouts.describe(raw, answer["options"])
        facts = {name: raw[name] for name in ("hostname", "boot_id", "addresses", "rancher_agent")}
        return {
            "layout": layout,
            "state": self._state(layout) if layout["services"] else {},
            "storage": answer["storage"],
            "facts": {**facts, "seen_at": seen_at},
        }

    def _state(self, layout: Json) -> Json:
        state = self.order("_node_state", layout)
        pems = state["pki"]["certificates"]
        state["pki"]["certificates"] = {path: certificates.describe(found) for path, found in pems.items()}
        return state
