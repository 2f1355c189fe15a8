"""What the private modules share."""

from __future__ import annotations

from collections.abc import Callable

from ansible.module_utils.basic import AnsibleModule

from ._errors import failure
from ._types import Json

ORDER_SPEC = {"order": {"type": "dict", "required": True}}


def serve(work: Callable[[Json], Json], *, writes: bool) -> None:
    """Carry out an action plugin's order. An error is part of the answer, so that one run can list them all."""
    module = AnsibleModule(argument_spec=ORDER_SPEC, supports_check_mode=not writes)
    try:
        answer = work(module.params["order"])
    except Exception as error:
        answer = {"error": failure(error)}
    # The order is large, and Ansible would echo it.
    module.exit_json(changed=writes and "error" not in answer, answer=answer, invocation={})
