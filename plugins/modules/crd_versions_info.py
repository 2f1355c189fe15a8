#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE)

from __future__ import annotations

DOCUMENTATION = r"""
module: crd_versions_info
short_description: Find the CRDs whose stored versions would make a rollback fail
description:
  - Compares each live CRD's C(status.storedVersions) with an older definition, from a backup or a Helm revision.
  - Counts the objects, names the fields that they would lose, and tries the conversion webhook.
  - A conflict does not fail the task. Look at RV(conflicts) and RV(findings).
author: The lifeboat.kube maintainers
extends_documentation_fragment:
  - lifeboat.kube._attributes.info
  - lifeboat.kube._kubernetes
  - lifeboat.kube._archive
  - lifeboat.kube._archive.crds
seealso:
  - module: lifeboat.kube.crd_migrate
"""

EXAMPLES = r"""
- name: Compare the cluster with the Helm revision to go back to
  lifeboat.kube.crd_versions_info:
    definitions: "{{ lookup('ansible.builtin.pipe', 'helm get manifest widgets --revision 3') }}"
  register: crds

- name: Stop if the rollback would be refused
  ansible.builtin.assert:
    that: crds.findings | selectattr('severity', 'eq', 'blocker') | list | length == 0
    fail_msg: "{{ crds.findings | map(attribute='message') | join(' ') }}"
"""

RETURN = r"""
conflicts:
  description: The CRDs in conflict, sorted by name. Also empty if the archive is damaged, which is a blocker.
  returned: success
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
findings:
  description:
    - What is wrong, each with C(code), C(severity), C(message) and C(fix).
    - The codes are V(crd_stored_version), V(crd_no_common_version), V(crd_webhook_down), V(crd_fields_dropped),
      V(crd_status_patched), V(crd_migration_failed), V(crd_none_given), and those of a damaged archive.
  returned: success
  type: list
  elements: dict
"""

from typing import Any

from ..module_utils._s3.settings import OPTIONS

ARGUMENT_SPEC: dict[str, dict[str, Any]] = {
    "kubeconfig": {"type": "raw", "no_log": True},
    "context": {"type": "str"},
    "host": {"type": "str"},
    "api_key": {"type": "str", "no_log": True},
    "ca_cert": {"type": "path"},
    "client_cert": {"type": "path"},
    "client_key": {"type": "path", "no_log": False},
    "validate_certs": {"type": "bool"},
    "definitions": {"type": "raw"},
    "archive": {"type": "str"},
    "s3": {"type": "dict", "options": OPTIONS},
    "encryption_config": {"type": "raw", "no_log": True},
    "max_unpacked_size": {"type": "bytes", "default": "16G"},
    "timeout": {"type": "float", "default": 300.0},
}
