#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE)

from __future__ import annotations

DOCUMENTATION = r"""
module: _survey
short_description: (Private) Read a snapshot and today's content, and probe absent members
description:
  - Private. The runbooks call it, and it may change in any release.
author: The lifeboat.kube maintainers
extends_documentation_fragment:
  - lifeboat.kube._attributes.info
  - lifeboat.kube._order
"""

from ..module_utils._module import serve
from ..module_utils._node import survey


def main() -> None:
    serve(survey.run, writes=False)


if __name__ == "__main__":
    main()
