#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE)

from __future__ import annotations

DOCUMENTATION = r"""
module: _save
short_description: (Private) Save and verify a snapshot
description:
  - Private. The runbooks call it, and it may change in any release.
author: The lifeboat.kube maintainers
extends_documentation_fragment:
  - lifeboat.kube._attributes
  - lifeboat.kube._order
"""

from ..module_utils._module import serve
from ..module_utils._node import backup


def main() -> None:
    serve(backup.run, writes=True)


if __name__ == "__main__":
    main()
