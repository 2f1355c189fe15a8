"""The diagnosis of a pasted log. diagnose.yml documents it."""

from __future__ import annotations

from collections.abc import Callable

from ansible.errors import AnsibleFilterError

from ..module_utils._errors import LifeboatError
from ..module_utils._types import Json
from ..plugin_utils._diagnosis import pasted
from ..plugin_utils._plain import plain


def diagnose(log: object) -> Json:
    # An undefined variable raises its own error when it is made text.
    text = plain(log) if isinstance(log, (str, bytes, list, tuple, dict, int, float, type(None))) else str(log)
    try:
        return pasted.diagnose(text)
    except LifeboatError as error:
        raise AnsibleFilterError(f"{error.message} {error.fix}") from None


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Json]]:
        return {"diagnose": diagnose}
