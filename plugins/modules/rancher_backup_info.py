#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE)

from __future__ import annotations

DOCUMENTATION = r"""
module: rancher_backup_info
short_description: Verify a rancher-backup archive, and say what is in it and what is not
description:
  - Runs on the controller, and needs no cluster. Reads the archive to its end, and unpacks nothing to disk.
  - An archive that is absent, damaged or repacked does not fail the task. Look at RV(valid) and RV(findings).
author: The lifeboat.kube maintainers
extends_documentation_fragment: [lifeboat.kube._attributes.info, lifeboat.kube._archive]
requirements:
  - PyNaCl, for an archive that is encrypted with C(secretbox)
options:
  path:
    description: A file on the controller, or C(s3://BUCKET/KEY).
    type: str
    required: true
"""

EXAMPLES = r"""
- name: Read last night's backup
  lifeboat.kube.rancher_backup_info:
    path: "s3://backups/rancher/{{ filename }}"
    s3:
      endpoint_url: minio.example.com:9000
      access_key: "{{ vault_s3_access_key }}"
      secret_key: "{{ vault_s3_secret_key }}"
    encryption_config: /etc/rancher/encryption-provider-config.yaml
  register: backup

- name: Stop unless it is whole and complete
  ansible.builtin.assert:
    that: backup.valid and not backup.missing
    fail_msg: "{{ backup.findings | map(attribute='message') | join(' ') }}"
"""

RETURN = r"""
valid:
  description: Whether it is whole, laid out as the operator writes it, and fits O(encryption_config) if that is given.
  returned: always
  type: bool
sha256:
  description: Of the file as it is stored. Null if it could not be read.
  returned: always
  type: str
size:
  description: Of the file as it is stored, in bytes. Null if it could not be read.
  returned: always
  type: int
rancher_version:
  description: The setting C(server-version). Null if it is absent or was not decrypted.
  returned: always
  type: str
server_url:
  description: The setting C(server-url). Null likewise.
  returned: always
  type: str
cluster_uid:
  description: The UID of C(kube-system) where it was taken. Only the file's name tells it, so null if that was changed.
  returned: always
  type: str
encrypted:
  description: Whether any object in it is encrypted.
  returned: always
  type: bool
resources:
  description: The number of objects, by C(PLURAL.GROUP), or by the plural alone for the core group.
  returned: always
  type: dict
crds:
  description: Its CRDs, sorted by name.
  returned: always
  type: list
  elements: dict
  contains:
    name: {description: The CRD's name., type: str}
    versions: {description: The names of its versions., type: list, elements: str}
missing:
  description:
    - What a restore will need and the archive lacks. Each has a finding that says more.
    - One of V(filters.json), V(secrets), V(settings), V(encryption_config), V(machines), V(owners) or V(skipped).
  returned: always
  type: list
  elements: str
findings:
  description:
    - What is wrong, each with C(code), C(severity), C(message) and C(fix).
    - The codes are V(archive_missing), V(archive_corrupt), V(archive_repacked), V(archive_too_large),
      V(archive_encrypted), V(archive_incomplete), V(archive_crd_invalid), V(encryption_key_missing),
      V(encryption_key_unproven), V(config_invalid) and those of M(lifeboat.kube.s3_info).
  returned: always
  type: list
  elements: dict
"""

from typing import Any

from ..module_utils._s3.settings import OPTIONS

ARGUMENT_SPEC: dict[str, dict[str, Any]] = {
    "path": {"type": "str", "required": True},
    "s3": {"type": "dict", "options": OPTIONS},
    "encryption_config": {"type": "raw", "no_log": True},
    "max_unpacked_size": {"type": "bytes", "default": "16G"},
}
