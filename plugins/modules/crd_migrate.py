#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE)

from __future__ import annotations

DOCUMENTATION = r"""
module: crd_migrate
short_description: Move custom resources to a version that an older CRD has, deleting nothing
description:
  - Checks every CRD first. Then, for each one in conflict, exports its objects, switches the storage version, waits
    until that has taken effect, rewrites every object, and only then sets C(status.storedVersions).
  - Fails on a blocker, and leaves that CRD's status alone. Run it again after a failure or an interruption.
  - It does not apply the older CRDs. Stop whatever manages the newer ones first.
author: The lifeboat.kube maintainers
extends_documentation_fragment:
  - lifeboat.kube._attributes
  - lifeboat.kube._kubernetes
  - lifeboat.kube._archive
  - lifeboat.kube._archive.crds
attributes:
  check_mode:
    support: full
    details: Makes every check, with a server-side dry run on one object of each CRD, and exports nothing.
seealso:
  - module: lifeboat.kube.crd_versions_info
options:
  backup_dir:
    description: The folder for the exports, which is created. They have mode 0600, and none is ever overwritten.
    type: path
    required: true
  accept_field_loss:
    description: Whether to go on if objects have fields that the older schema lacks. The export keeps their values.
    type: bool
    default: true
"""

EXAMPLES = r"""
- name: Make the backup's CRDs acceptable to the cluster
  lifeboat.kube.crd_migrate:
    kubeconfig: ~/.kube/rancher.yaml
    archive: /srv/backups/before-upgrade.tar.gz
    backup_dir: /srv/backups/crd-exports
"""

RETURN = r"""
migrated:
  description: The CRDs that were migrated or, in check mode, would be.
  returned: unless the options or the connection are unusable
  type: list
  elements: dict
  contains:
    name: {description: The CRD's name., type: str}
    stored: {description: Its C(status.storedVersions) as found., type: list, elements: str}
    missing: {description: The versions in use that the older definition lacks., type: list, elements: str}
    hidden: {description: Whether only an edited status suggests that they are in use., type: bool}
    objects: {description: How many objects it has. Null if they cannot be listed., type: int}
    target: {description: The version to migrate to. Null if there is none in common., type: str}
    dropped: {description: "Each field that the older schema lacks, and how many objects have it.", type: dict}
    exports: {description: The files that this run wrote., type: list, elements: str}
findings:
  description: As M(lifeboat.kube.crd_versions_info) returns them, without V(crd_stored_version).
  returned: unless the options or the connection are unusable
  type: list
  elements: dict
"""

from typing import Any

from .crd_versions_info import ARGUMENT_SPEC as _COMPARISON

ARGUMENT_SPEC: dict[str, dict[str, Any]] = {
    **_COMPARISON,
    "backup_dir": {"type": "path", "required": True},
    "accept_field_loss": {"type": "bool", "default": True},
}
