"""Parses a host's raw configuration on the controller, and passes on no secret."""

from __future__ import annotations

import contextlib
import time

from ..module_utils._errors import LifeboatError
from ..module_utils._findings import Finding, blocker
from ..module_utils._node.snapshot_folder import DEFAULT_SNAPSHOT_DIR
from ..module_utils._types import Json
from ..modules.node_info import ARGUMENT_SPEC
from ..plugin_utils._action import LifeboatAction
from ..plugin_utils._board import Board
from ..plugin_utils._checks import supervisors
from ..plugin_utils._checks.hosts import on_host
from ..plugin_utils._evidence import certificates, s3
from ..plugin_utils._evidence import layout as layouts
from ..plugin_utils._evidence.supervisor_layout import SupervisorHost
from ..plugin_utils._secrets import READERS, Secrets

_FACTS = ("hostname", "boot_id", "addresses", "rancher_agent", "rancher_agent_can_run", "can_control")


def _public(evidence: Json, options: Json) -> Json:
    layout, facts = evidence.get("layout", {}), evidence.get("facts", {})
    etcd, kubelet, supervisor = (layout.get(name) or {} for name in ("etcd", "kubelet", "supervisor"))
    snapshots = evidence.get("storage", {}).get("snapshots", [])
    return {
        "distribution": layout.get("distribution"),
        "roles": layouts.roles(layout) if layout else [],
        "node_name": kubelet.get("node") or etcd.get("name") or facts.get("hostname"),
        "data_dir": (supervisor or etcd).get("data_dir"),
        "snapshot_dir": layout.get("snapshot_dir", options["snapshot_dir"] or DEFAULT_SNAPSHOT_DIR),
        "snapshots": [{name: each[name] for name in ("path", "size", "created")} for each in snapshots],
        "server_url": (supervisor or kubelet).get("server_url"),
        "s3": layout.get("s3"),
        "rancher_managed": bool(facts.get("rancher_agent") or supervisor.get("rancher_config")),
    }


class ActionModule(LifeboatAction):
    def perform(self, arguments: Json) -> Json:
        _, options = self.validate_argument_spec(ARGUMENT_SPEC)
        findings: list[Finding]
        evidence: Json = {}
        try:
            evidence = self._discover(arguments, options)
            layout = evidence["layout"]
            findings = layouts.findings(layout)
            if layout["supervisor"]:
                findings += supervisors.configuration(layout, evidence["state"], evidence["facts"])
        except LifeboatError as error:
            findings = [blocker(error.code, error.message, error.fix)]
        own = [on_host(finding, self.host) for finding in findings]
        return {"changed": False, **_public(evidence, options), "findings": own, "private": evidence}

    def _read(self, arguments: Json, options: Json, also_read: list[str]) -> Json:
        if self.on_windows:
            found = self.call(
                "_windows_info", {"order": {"config_file": arguments.get("config_file"), "also_read": also_read[1:]}}
            )
            answer = found if "error" in found else {"raw": _from_windows(found), "options": options, "storage": {}}
        else:
            answer = self.call("node_info", {**arguments, "also_read": also_read})
        if error := answer.get("error"):
            code = "host_unreadable" if error["code"] == "step_failed" else error["code"]
            raise LifeboatError(error["message"], error["fix"], code)
        return answer

    def _discover(self, arguments: Json, options: Json) -> Json:
        answer = self._read(arguments, options, [])
        if answer["raw"]["supervisor"] and (missed := SupervisorHost(answer["raw"]).unread()):
            answer = self._read(arguments, options, missed)
        seen_at, raw, options = time.time(), answer["raw"], answer["options"]
        layouts.require_absolute(options)
        if raw["supervisor"]:
            host = SupervisorHost(raw)
            layout, secrets = host.layout(options), host.secrets()
        else:
            layout, secrets = layouts.nothing() if self.on_windows else layouts.describe(raw, options), {"s3": None}
        state = self._state(layout, options) if layout["services"] else {}
        if values := state.get("s3_secret", {}).pop("values", None):
            secrets["s3"] = s3.from_secret(values)
        self._hand_to_runbook(layout, secrets)
        return {
            "layout": layout,
            "storage": state.pop("storage", answer["storage"]),
            "state": state,
            "facts": {**{name: raw[name] for name in _FACTS if name in raw}, "seen_at": seen_at},
        }

    def _state(self, layout: Json, options: Json) -> Json:
        state = self.order("_node_state", {"layout": layout, "snapshot": options["snapshot"]})
        pems = state["pki"]["certificates"]
        state["pki"]["certificates"] = {path: certificates.describe(found) for path, found in pems.items()}
        return state

    def _hand_to_runbook(self, layout: Json, secrets: Json) -> None:
        """Within a runbook, the overrides apply and the secrets are kept for its steps."""
        own = secrets["s3"] and s3.as_the_service_connects(secrets["s3"], secrets["proxies"])
        given: Json = dict.fromkeys(READERS)
        run = self.variable("_lifeboat_run")
        for name, read in READERS.items() if run else ():
            # The request has reported what is wrong with it.
            with contextlib.suppress(LifeboatError):
                given[name] = read(self.variable(name))
        settings = s3.overridden(own, given["lifeboat_s3"])
        layout["s3"] = s3.public(settings)
        if layout["supervisor"] and given["lifeboat_s3"] is not None and not own:
            layout["supervisor"]["s3_secret"] = None
        if run:
            Secrets(Board(run)).keep(self.host, {**secrets, "s3": settings, "given_token": given["lifeboat_token"]})


def _from_windows(found: Json) -> Json:
    is_managed = any(service["name"] == "rancher-wins" for service in found["services"])
    is_agent = found["unit"] or found["texts"]
    supervisor = {**found, "product": "rke2", "windows": True, "servers": {}} if is_agent else None
    return {**found, "supervisor": supervisor, "rancher_agent": is_managed, "rancher_agent_can_run": False}
