"""Private: the one option of the private modules."""

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  order:
    description: What to do, as the collection's action plugins put it.
    type: dict
    required: true
"""
