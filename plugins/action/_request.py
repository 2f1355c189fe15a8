"""Private: reads the run's variables and command line once, for every later task."""

from __future__ import annotations

import os
import secrets
import time
from collections import defaultdict
from typing import Any

from ansible import constants, context
from ansible.parsing.splitter import parse_kv

from ..module_utils._errors import LifeboatError
from ..module_utils._findings import Finding, blocker
from ..module_utils._host import files
from ..module_utils._types import Json
from ..plugin_utils import _awx, _options
from ..plugin_utils._action import LifeboatAction
from ..plugin_utils._board import Board
from ..plugin_utils._codes import blockers
from ..plugin_utils._evidence.selection import name_on_hosts
from ..plugin_utils._output import command
from ..plugin_utils._plain import plain
from ..plugin_utils._provisioning import evidence as rancher
from ..plugin_utils._rke import evidence as rke
from ..plugin_utils._secrets import READERS

_RUN_RKE = ("preflight", "snapshot", "restore")
_DEFAULTS = {
    "inventory": "DEFAULT_HOST_LIST",
    "remote_user": "DEFAULT_REMOTE_USER",
    "private_key_file": "DEFAULT_PRIVATE_KEY_FILE",
    "connection": "DEFAULT_TRANSPORT",
    "become_method": "DEFAULT_BECOME_METHOD",
    "forks": "DEFAULT_FORKS",
}


class ActionModule(LifeboatAction):
    _requires_connection = False

    def perform(self, arguments: Json) -> Json:
        hosts = {str(name): self.variables["hostvars"][name] for name in self.variables["ansible_play_batch"]}
        own = arguments["options"]
        options, findings = _options.read(self._values(hosts, own))
        findings += _options.near_misses(self._inline_variables(), self.variables)
        findings += _awx.lost_output(options, os.getcwd())
        defaults = {option: getattr(constants, setting) for option, setting in _DEFAULTS.items()}
        request = {
            "runbook": arguments["runbook"],
            "run": secrets.token_hex(6),
            "started": time.time(),
            "check_mode": bool(self._task.check_mode),
            "hosts": {name: plain(variables.get("ansible_host", name)) for name, variables in hosts.items()},
            "options": options,
            "cluster_variables": {
                name: found for name in _options.CLUSTER_OPTIONS if (found := self._by_host(name, hosts, own))
            },
            "snapshot_on_hosts": name_on_hosts(options["snapshot"]),
            "findings": findings + self._misplaced_pattern(hosts) + self._secret_findings(hosts),
            "command": command.describe(context.CLIARGS, defaults, self._inline_variables()),
            "working_dir": os.getcwd(),
            "controller_disk": files.disk(constants.DEFAULT_LOCAL_TMP),
        }
        return {"changed": False, "request": self._with_provider(request)}

    def _with_provider(self, request: Json) -> Json:
        """Add what Rancher or cluster.yml says. It decides what is looked for on the hosts."""
        runbook, options = request["runbook"], request["options"]
        request, kept = {**request, "rancher": None, "rke": None}, None
        try:
            if blockers(request["findings"]):
                return request
            if runbook.startswith("rancher_cluster_"):
                api = self.management_api(options)
                request["rancher"], kept = rancher.gather(api, options, restores=runbook.endswith("restore"))
                request["snapshot_on_hosts"] = name_on_hosts(request["rancher"]["source"])
            elif options["rke_config"] and not runbook.startswith("rancher_server_"):
                request["rke"], kept = rke.gather(options, request["working_dir"], runs_rke=runbook in _RUN_RKE)
        except LifeboatError as error:
            request["findings"].append(blocker(error.code, error.message, error.fix))
        if kept:
            Board(request["run"]).put("provider", {**kept, "rke": request["rke"]})
        return request

    def _by_host(self, option: str, hosts: Json, own: Json) -> Json:
        """own holds this host's values, play variables included. An inventory may set them for other hosts alone."""
        name, first = _options.PREFIX + option, hosts[self.host]
        if name in self.variables and (name not in first or plain(first[name]) != own[name]):
            return dict.fromkeys(hosts, own[name])  # Set above the inventory.
        return {host: plain(variables[name]) for host, variables in hosts.items() if name in variables}

    def _values(self, hosts: Json, own: Json) -> dict[str, list[Any]]:
        values: dict[str, list[Any]] = defaultdict(list)
        for variables in [self.variables, *hosts.values()]:
            for name in variables:
                if name.startswith(_options.PREFIX):
                    values.setdefault(str(name), [])
        for option in _options.RUN_OPTIONS:
            if (name := _options.PREFIX + option) in values:
                values[name] = list(self._by_host(option, hosts, own).values())
        return dict(values)

    def _misplaced_pattern(self, hosts: Json) -> list[Finding]:
        name = "lifeboat_hosts"
        if name in self._task.get_variable_manager().extra_vars or not any(name in each for each in hosts.values()):
            return []
        message = f"{name} is set in the inventory, where Ansible ignores it when it picks the hosts."
        return [blocker("variable_invalid", message, f"Remove it there, and pass -e {name}=PATTERN.")]

    def _secret_findings(self, hosts: Json) -> list[Finding]:
        found = []
        for name, read in READERS.items():
            for value in [self.variable(name), *(plain(each[name]) for each in hosts.values() if name in each)]:
                try:
                    read(value)
                except LifeboatError as error:
                    found.append(blocker(error.code, error.message, error.fix))
        return found

    def _inline_variables(self) -> Json:
        inline: Json = {}
        for entry in context.CLIARGS.get("extra_vars") or []:
            if not entry.startswith("@"):
                inline.update(plain(self._loader.load(entry) if entry.startswith(("{", "[")) else parse_kv(entry)))
        return inline
