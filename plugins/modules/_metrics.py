#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE)

from __future__ import annotations

DOCUMENTATION = r"""
module: _metrics
short_description: (Private) Write metrics for node_exporter
description:
  - Private. The runbooks call it, and it may change in any release.
author: The lifeboat.kube maintainers
extends_documentation_fragment:
  - lifeboat.kube._attributes
  - lifeboat.kube._order
"""

from ..module_utils._metrics import update
from ..module_utils._module import serve


def main() -> None:
    serve(update.run, writes=True)


if __name__ == "__main__":
    main()
