"""Private: the pure functions that turn evidence into findings, a plan and a verdict."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ansible import context
from ansible.errors import AnsibleFilterError

from ..module_utils._errors import LifeboatError
from ..module_utils._types import Json
from ..plugin_utils._plain import plain
from ..plugin_utils._rke.config import Config
from ..plugin_utils._runbooks import decide

_PLAYBOOKS = Path(__file__).resolve().parents[2] / "playbooks"
_EVERY_TASK = {"all", "untagged"}


def _on_plain_data(function: Callable[..., Json]) -> Callable[..., Json]:
    def call(*arguments: Any) -> Json:
        return function(*map(plain, arguments))

    return call


def _rke_hosts(path: str) -> list[Json]:
    try:
        return Config(os.path.expanduser(plain(path))).inventory()
    except LifeboatError as error:
        raise AnsibleFilterError(f"{error.message} {error.fix}") from None


def _whole_run(pattern: str) -> str:
    """With these options Ansible would skip every task, and exit with 0. In a playbook of the user's, that is meant."""
    given = context.CLIARGS
    options = {
        "--start-at-task": given.get("start_at_task"),
        "--tags": not _EVERY_TASK & set(given.get("tags") or _EVERY_TASK),
        "--skip-tags": _EVERY_TASK & set(given.get("skip_tags") or ()),
    }
    used = " and ".join(name for name, is_used in options.items() if is_used)
    if used and all(map(_is_runbook, given.get("args") or [""])):
        fix = f"Leave out {used}: the same command, run from its start, goes on where it stopped."
        raise AnsibleFilterError(f"A runbook runs whole or not at all, and nothing was done. {fix}")
    return pattern


def _is_runbook(playbook: str) -> bool:
    return playbook.startswith("lifeboat.kube.") or Path(playbook).resolve().parent == _PLAYBOOKS


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {
            "_survey_orders": _on_plain_data(decide.survey_orders),
            "_decide": _on_plain_data(decide.decide),
            "_verify_orders": _on_plain_data(decide.verify_orders),
            "_rke_hosts": _rke_hosts,
            "_whole_run": _whole_run,
            "_verdict": _on_plain_data(decide.verdict),
        }
