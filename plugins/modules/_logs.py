#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE)

from __future__ import annotations

DOCUMENTATION = r"""
module: _logs
short_description: (Private) Read the logs, and probe former members
description:
  - Private. The runbooks call it, and it may change in any release.
author: The lifeboat.kube maintainers
extends_documentation_fragment:
  - lifeboat.kube._attributes.info
  - lifeboat.kube._order
"""

from ..module_utils._logs import gather
from ..module_utils._module import serve


def main() -> None:
    serve(gather.run, writes=False)


if __name__ == "__main__":
    main()
