#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE)

from __future__ import annotations

DOCUMENTATION = r"""
module: _step
short_description: (Private) Run one step of a restore, an undo or a purge
description:
  - Private. The runbooks call it, and it may change in any release.
author: The lifeboat.kube maintainers
extends_documentation_fragment:
  - lifeboat.kube._attributes
  - lifeboat.kube._order
"""

from ..module_utils._module import serve
from ..module_utils._walk import steps


def main() -> None:
    serve(steps.run, writes=True)


if __name__ == "__main__":
    main()
