#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE)

from __future__ import annotations

DOCUMENTATION = r"""
module: _audit
short_description: (Private) Check the snapshots on a host or in a bucket
description:
  - Private. The runbooks call it, and it may change in any release.
author: The lifeboat.kube maintainers
extends_documentation_fragment:
  - lifeboat.kube._attributes.info
  - lifeboat.kube._order
"""

from ..module_utils._audit import local, objects
from ..module_utils._module import serve
from ..module_utils._types import Json


def _inspect(order: Json) -> Json:
    return objects.inspect(order) if "twins" in order else local.inspect(order)


def main() -> None:
    serve(_inspect, writes=False)


if __name__ == "__main__":
    main()
