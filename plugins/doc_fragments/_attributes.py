"""Private: attribute documentation shared by the modules."""

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options: {}
attributes:
  check_mode:
    description: Can run in C(check_mode).
    support: none
    details: The runbooks never reach this module in check mode.
  diff_mode:
    description: Returns details of what has changed when in diff mode.
    support: none
"""

    INFO = r"""
options: {}
attributes:
  check_mode:
    description: Can run in C(check_mode).
    support: full
    details: This module changes nothing.
  diff_mode:
    description: Returns details of what has changed when in diff mode.
    support: N/A
    details: This module changes nothing.
"""
