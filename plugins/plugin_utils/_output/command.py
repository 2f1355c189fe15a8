"""The command that applies a plan: the one just typed, with the plan's id and without any secret."""

from __future__ import annotations

import json
import re
import shlex
from collections.abc import Mapping, Sequence
from typing import Any

from ...module_utils._types import Json
from .. import _awx
from .._options import KNOWN_VARIABLES, PREFIX, SECRET_OPTIONS

# --check is left out on purpose. So are ssh's arguments, which may hold a password.
_VALUED = {
    "subset": "--limit",
    "remote_user": "--user",
    "private_key_file": "--private-key",
    "connection": "--connection",
    "become_user": "--become-user",
    "become_method": "--become-method",
    "become_password_file": "--become-password-file",
    "connection_password_file": "--connection-password-file",
    "forks": "--forks",
    "vault_ids": "--vault-id",
    "vault_password_files": "--vault-password-file",
}
_SWITCHES = {
    "become": "--become",
    "ask_pass": "--ask-pass",
    "become_ask_pass": "-K",
    "ask_vault_pass": "--ask-vault-pass",
}
_UNSAFE = ("ssh_common_args", "ssh_extra_args", "sftp_extra_args", "scp_extra_args")
_HARMLESS_VARIABLES = {
    *KNOWN_VARIABLES - {PREFIX + name for name in SECRET_OPTIONS},
    "ansible_user",
    "ansible_become",
    "ansible_port",
    "ansible_python_interpreter",
}


def _listed(value: Any) -> list[str]:
    return [str(item) for item in value] if isinstance(value, (list, tuple)) else [str(value)]


def _is_harmless(name: str, value: Any) -> bool:
    # A kubeconfig's path is no secret. Its content is.
    is_path = name == "lifeboat_kubeconfig" and isinstance(value, str) and not re.search(r"[\n{]", value)
    return is_path or name in _HARMLESS_VARIABLES


def describe(arguments: Mapping[str, Any], defaults: Mapping[str, Any], inline_variables: Json) -> Json:
    """arguments and defaults are ansible-playbook's options. inline_variables came from `-e`, not from a file."""

    def given(name: str) -> bool:
        value = arguments.get(name)
        return bool(value) and _listed(value) != _listed(defaults.get(name))

    words = []
    for name, flag in {"inventory": "-i", **_VALUED}.items():
        words += [word for value in _listed(arguments[name]) for word in (flag, value)] if given(name) else []
    words += [flag for name, flag in _SWITCHES.items() if arguments.get(name)]
    words += [word for entry in arguments.get("extra_vars") or [] if entry.startswith("@") for word in ("-e", entry)]
    return {
        "playbooks": _listed(arguments.get("args") or []),
        # A job's inventory and credentials are files that end with it.
        "words": [] if _awx.is_job() else words,
        "variables": {name: value for name, value in inline_variables.items() if _is_harmless(name, value)},
        "withheld": [
            *(f"-e {name}=..." for name, value in inline_variables.items() if not _is_harmless(name, value)),
            *(f"--{name.replace('_', '-')} ..." for name in _UNSAFE if arguments.get(name)),
        ],
    }


def _assignment(name: str, value: Any) -> str:
    if isinstance(value, Sequence) and not isinstance(value, str):
        value = ",".join(map(str, value))
    if re.fullmatch(r"[\w@%+:,./-]*", str(value)):
        return f"{name}={value}"
    if "{" in str(value):
        # Ansible would read braces in a file's name as a template.
        return f"{{{name}: !unsafe {json.dumps(str(value))}}}"
    return json.dumps({name: value})


def render(command: Json, variables: Json, runbook: str | None = None) -> str:
    """Give the same command with these variables or, if runbook is given, the same options for that runbook."""
    playbooks = [f"lifeboat.kube.{runbook}"] if runbook else command["playbooks"]
    kept = {name: value for name, value in command["variables"].items() if name != "lifeboat_confirm"}
    assignments = [_assignment(name, value) for name, value in {**kept, **variables}.items()]
    return shlex.join(
        ["ansible-playbook", *playbooks, *command["words"], *(word for each in assignments for word in ("-e", each))]
    )
