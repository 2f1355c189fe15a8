"""Telling a Windows host from the others, and keeping a play's become away from it."""

from __future__ import annotations

from typing import Any


def is_windows(connection: Any) -> bool:
    """Decided as Ansible does, by the shell: winrm and psrp set it, and ssh needs ansible_shell_type."""
    return bool(getattr(connection._shell, "_IS_WINDOWS", False))


def drop_become(action: Any) -> None:
    """Call before the first module or command. A mixed inventory's sudo cannot run on Windows.

    Ansible sets the connection's become plugin anew for every task, so no other task is affected.
    """
    action._connection.set_become_plugin(None)
