#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE)

from __future__ import annotations

DOCUMENTATION = r"""
module: _prune
short_description: (Private) Delete the snapshots that no rule keeps
description:
  - Private. The runbooks call it, and it may change in any release.
author: The lifeboat.kube maintainers
extends_documentation_fragment:
  - lifeboat.kube._attributes
  - lifeboat.kube._order
"""

from ..module_utils._module import serve
from ..module_utils._retention import run


def main() -> None:
    # In check mode it runs too, and the order has it only list.
    serve(run.run, writes=False)


if __name__ == "__main__":
    main()
