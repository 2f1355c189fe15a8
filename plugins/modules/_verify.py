#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE)

from __future__ import annotations

DOCUMENTATION = r"""
module: _verify
short_description: (Private) Check a server after a restore
description:
  - Private. The runbooks call it, and it may change in any release.
author: The lifeboat.kube maintainers
extends_documentation_fragment:
  - lifeboat.kube._attributes.info
  - lifeboat.kube._order
"""

from ..module_utils._module import serve
from ..module_utils._verify import run


def main() -> None:
    serve(run.run, writes=False)


if __name__ == "__main__":
    main()
