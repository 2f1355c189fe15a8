"""Private: the pure functions that turn evidence into findings, a plan and a verdict."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ..module_utils._types import Json
from ..plugin_utils._plain import plain
from ..plugin_utils._runbooks import decide


def _on_plain_data(function: Callable[..., Json]) -> Callable[..., Json]:
    def call(*arguments: Any) -> Json:
        return function(*map(plain, arguments))

    return call


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Json]]:
        return {
            "_survey_orders": _on_plain_data(decide.survey_orders),
            "_decide": _on_plain_data(decide.decide),
            "_verify_orders": _on_plain_data(decide.verify_orders),
            "_verdict": _on_plain_data(decide.verdict),
        }
