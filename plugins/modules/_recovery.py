#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE)

from __future__ import annotations

DOCUMENTATION = r"""
module: _recovery
short_description: (Private) Store a recovery bundle, or write its files
description:
  - Private. The runbooks call it, and it may change in any release.
author: The lifeboat.kube maintainers
extends_documentation_fragment:
  - lifeboat.kube._attributes
  - lifeboat.kube._order
"""

from ..module_utils._module import serve
from ..module_utils._recovery import furnishing, storing

_WORK = {"store": storing.store, "furnish": furnishing.furnish}


def main() -> None:
    serve(lambda order: _WORK[order["work"]](order), writes=True)


if __name__ == "__main__":
    main()
