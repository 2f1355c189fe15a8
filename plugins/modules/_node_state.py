#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE)

from __future__ import annotations

DOCUMENTATION = r"""
module: _node_state
short_description: (Private) Look at a server's services and data
description:
  - Private. The runbooks call it, and it may change in any release.
author: The lifeboat.kube maintainers
extends_documentation_fragment:
  - lifeboat.kube._attributes.info
  - lifeboat.kube._order
"""

from ..module_utils._module import serve
from ..module_utils._node import state


def main() -> None:
    serve(state.collect, writes=False)


if __name__ == "__main__":
    main()
