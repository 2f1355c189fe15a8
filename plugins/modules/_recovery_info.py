#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE)

from __future__ import annotations

DOCUMENTATION = r"""
module: _recovery_info
short_description: (Private) Read what a recovery bundle holds or needs
description:
  - Private. The runbooks call it, and it may change in any release.
author: The lifeboat.kube maintainers
extends_documentation_fragment:
  - lifeboat.kube._attributes.info
  - lifeboat.kube._order
"""

from ..module_utils._module import serve
from ..module_utils._recovery import furnishing, gathering, storing

_WORK = {
    "gather": gathering.gather,
    "locate": storing.locate,
    "fetch": storing.fetch,
    "look": furnishing.look,
    "installation": furnishing.installation,
    "inspect": furnishing.inspect,
}


def main() -> None:
    serve(lambda order: _WORK[order["work"]](order), writes=False)


if __name__ == "__main__":
    main()
