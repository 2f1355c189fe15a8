#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE)

from __future__ import annotations

DOCUMENTATION = r"""
module: _drill_survey
short_description: (Private) Read the snapshot for a drill, and look for its programs
description:
  - Private. The runbooks call it, and it may change in any release.
author: The lifeboat.kube maintainers
extends_documentation_fragment:
  - lifeboat.kube._attributes.info
  - lifeboat.kube._order
"""

from ..module_utils._drill import orders
from ..module_utils._module import serve


def main() -> None:
    serve(orders.inspect, writes=False)


if __name__ == "__main__":
    main()
