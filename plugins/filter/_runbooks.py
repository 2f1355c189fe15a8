"""Private: the pure functions that turn evidence into findings, a plan and a verdict."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any

from ansible.errors import AnsibleFilterError

from ..module_utils._errors import LifeboatError
from ..module_utils._types import Json
from ..plugin_utils._plain import plain
from ..plugin_utils._rke.config import Config
from ..plugin_utils._runbooks import decide


def _on_plain_data(function: Callable[..., Json]) -> Callable[..., Json]:
    def call(*arguments: Any) -> Json:
        return function(*map(plain, arguments))

    return call


def _rke_hosts(path: str) -> list[Json]:
    try:
        return Config(os.path.expanduser(plain(path))).inventory()
    except LifeboatError as error:
        raise AnsibleFilterError(f"{error.message} {error.fix}") from None


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {
            "_survey_orders": _on_plain_data(decide.survey_orders),
            "_decide": _on_plain_data(decide.decide),
            "_verify_orders": _on_plain_data(decide.verify_orders),
            "_rke_hosts": _rke_hosts,
            "_verdict": _on_plain_data(decide.verdict),
        }
