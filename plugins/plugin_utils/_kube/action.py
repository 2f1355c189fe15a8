"""The base of the public modules that run on the controller."""

from __future__ import annotations

from typing import ClassVar

from ...module_utils._errors import LifeboatError
from ...module_utils._types import Json
from .._action import LifeboatAction
from .._plain import plain


class ControllerAction(LifeboatAction):
    """Its module's file holds only the documentation and the argument spec."""

    _requires_connection = False
    argument_spec: ClassVar[Json]
    constraints: ClassVar[Json] = {}

    def work(self, options: Json) -> Json:
        """Return the module's result. A LifeboatError fails the task."""
        raise NotImplementedError

    def perform(self, arguments: Json) -> Json:
        _, options = self.validate_argument_spec(self.argument_spec, **self.constraints)
        try:
            return {"changed": False, **self.work(plain(options))}
        except LifeboatError as error:
            return {"failed": True, "msg": f"{error.message} {error.fix}"}
