"""Parses a host's raw configuration on the controller, and passes on no secret."""

from __future__ import annotations

import contextlib
import time

from ..module_utils._errors import LifeboatError
from ..module_utils._findings import Finding, blocker, warning
from ..module_utils._node.snapshot_folder import DEFAULT_SNAPSHOT_DIR
from ..module_utils._types import Json
from ..modules.node_info import ARGUMENT_SPEC
from ..plugin_utils._action import LifeboatAction
from ..plugin_utils._board import Board
from ..plugin_utils._checks import supervisors
from ..plugin_utils._checks.hosts import on_host
from ..plugin_utils._evidence import certificates, rke1_layout, s3
from ..plugin_utils._evidence import layout as layouts
from ..plugin_utils._evidence.supervisor_layout import SupervisorHost
from ..plugin_utils._recovery.foresight import Foresight
from ..plugin_utils._secrets import READERS, Secrets

_FACTS = (
    "hostname",
    "boot_id",
    "addresses",
    "rancher_agent",
    "rancher_agent_can_run",
    "rancher_agent_state",
    "can_control",
    "furnished",
)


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
        self.run_id = self.variable("_lifeboat_run")
        self.foresight: Foresight | None = None
        self.recovery: list[Finding] = []
        self.is_foreseen = False
        try:
            evidence = self._discover(arguments, options)
            layout = evidence["layout"]
            findings = layouts.findings(layout)
            if layout["supervisor"]:
                findings += supervisors.configuration(layout, evidence["state"], evidence["facts"])
        except LifeboatError as error:
            findings = [blocker(error.code, error.message, error.fix)]
            if self.is_foreseen:
                # How the hosts are paired is no one host's fault.
                self.recovery.append(on_host(findings[0], "" if error.code == "variable_invalid" else self.host))
        own = [on_host(finding, self.host) for finding in findings]
        if self.run_id and self.variables.get("lifeboat_bundle_identity"):
            evidence["has_identity"] = True
        result = {"changed": False, **_public(evidence, options), "findings": own, "private": evidence}
        return {**result, "recovery": self.recovery} if self.recovery else result

    def _foresee(self, options: Json) -> Json | None:
        """For a blank host in a restore from a bundle: what it would answer if it had its files."""
        board = Board(self.run_id)
        if error := board.of("recovery-error", self.host):
            self.recovery.append(blocker(error["code"], error["message"], error["fix"], self.host))
        if board.all("recovery-error") or not (facts := board.of("new-host", self.host)):
            return None
        self.is_foreseen = True
        board.put("new-host", {**facts, "options": options}, self.host)
        for newer in board.get("recovery")["newer"]:
            fix = "To restore that one, name it in lifeboat_snapshot, and an earlier bundle in lifeboat_bundle."
            self.recovery.append(warning("bundle_missing", f"{newer} is newer, but has no recovery bundle.", fix))
        self.foresight = Foresight(self, self.variable("_lifeboat_requested")["request"], options)
        return self.foresight.answer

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
        foreseen = self._foresee(options) if self.run_id and self.variables.get("_lifeboat_foresees") else None
        answer = foreseen or self._read(arguments, options, [])
        if not foreseen and answer["raw"]["supervisor"] and (missed := SupervisorHost(answer["raw"]).unread()):
            answer = self._read(arguments, options, missed)
        seen_at, raw, options = time.time(), answer["raw"], answer["options"]
        layouts.require_absolute(options)
        self.provider = Board(self.run_id).get("provider") if self.run_id else {}
        if rke1 := self._rke1(raw, options):
            layout, secrets = rke1, {"s3": self.provider.get("s3") if rke1["rke1"]["node"] else None, "proxies": None}
        elif raw["supervisor"]:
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

    def _rke1(self, raw: Json, options: Json) -> Json | None:
        if not (found := raw.get("rke1")):
            return None
        cluster = self.provider.get("rke") or {"nodes": []}
        names = [self.host, str(self.variable("ansible_host")), raw["hostname"]]
        node = rke1_layout.node_of(cluster["nodes"], raw["addresses"], names)
        if not node and found["cas"] and not found["docker_runs"]:
            message = "It has RKE1's certificates, but Docker does not run, so its part is not known."
            raise LifeboatError(message, "Start Docker, or take the host out of the play.", "host_unreadable")
        return rke1_layout.describe(raw, options, cluster, node) if node or found["containers"] else None

    def _state(self, layout: Json, options: Json) -> Json:
        state = self.order("_node_state", {"layout": layout, "snapshot": options["snapshot"]})
        if self.foresight:
            self.recovery += [on_host(each, self.host) for each in self.foresight.complete(layout, state)]
        pems = state["pki"]["certificates"]
        state["pki"]["certificates"] = {path: certificates.describe(found) for path, found in pems.items()}
        return state

    def _hand_to_runbook(self, layout: Json, secrets: Json) -> None:
        """Within a runbook, the overrides apply and the secrets are kept for its steps."""
        # Rancher restores from S3 with its record's settings, whatever the host or lifeboat_s3 says.
        recorded = self.provider.get("s3") if layout["supervisor"] else None
        own = recorded or secrets["s3"]
        own = own and s3.as_the_service_connects(own, secrets["proxies"] or s3.proxy_variables({}))
        given: Json = dict.fromkeys(READERS)
        run = self.run_id
        for name, read in READERS.items() if run else ():
            # The request has reported what is wrong with it.
            with contextlib.suppress(LifeboatError):
                given[name] = read(self.variable(name))
        settings = own if recorded else s3.overridden(own, given["lifeboat_s3"])
        layout["s3_is_given"] = isinstance(given["lifeboat_s3"], dict)
        layout["s3"] = s3.public(settings)
        if layout["supervisor"] and given["lifeboat_s3"] is not None and not own:
            layout["supervisor"]["s3_secret"] = None
        if run:
            token = self.provider.get("token") or given["lifeboat_token"]
            Secrets(Board(run)).keep(self.host, {**secrets, "s3": settings, "given_token": token})


def _from_windows(found: Json) -> Json:
    agent = next((service for service in found["services"] if service["name"] == "rancher-wins"), None)
    state = "absent" if not agent else "connected" if agent["status"] == "Running" else "stopped"
    is_agent = found["unit"] or found["texts"]
    supervisor = {**found, "product": "rke2", "windows": True, "servers": {}} if is_agent else None
    rancher = {"rancher_agent": bool(agent), "rancher_agent_can_run": False, "rancher_agent_state": state}
    return {**found, **rancher, "supervisor": supervisor}
