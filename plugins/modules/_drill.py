#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE)

from __future__ import annotations

DOCUMENTATION = r"""
module: _drill
short_description: (Private) Restore a snapshot into a throw-away etcd, and keep the record
description:
  - Private. The runbooks call it, and it may change in any release.
author: The lifeboat.kube maintainers
extends_documentation_fragment:
  - lifeboat.kube._attributes
  - lifeboat.kube._order
"""

from ..module_utils._drill import orders
from ..module_utils._module import serve


def main() -> None:
    serve(orders.carry_out, writes=True)


if __name__ == "__main__":
    main()
