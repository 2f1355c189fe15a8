#!/usr/bin/python
"""Verify an etcd snapshot and describe what is in it."""

from __future__ import annotations

DOCUMENTATION = r"""
module: snapshot_info
short_description: Verify an etcd snapshot and describe what is in it
description:
  - Checks a snapshot's SHA-256 checksum and the structure of its database, then reports the etcd cluster and the
    Kubernetes objects that it holds. Needs no etcd and no etcdctl.
  - Reads plain, zip (RKE2, K3s and RKE1) and gzip files, recognised by their content. Never writes the file.
  - A missing or damaged snapshot does not fail the task. Look at RV(valid) and RV(findings).
author: The lifeboat.kube maintainers
extends_documentation_fragment: [lifeboat.kube._attributes.info]
options:
  path:
    description: The snapshot file, on the host that runs the task.
    type: path
    required: true
  token:
    description:
      - An RKE2 or K3s server token to try on the snapshot, in full (C(K10...)) or as the password alone.
      - White space around it and a byte order mark are ignored. An empty token counts as none.
    type: str
  max_unpacked_size:
    description: Refuse a zip or gzip file that unpacks to more than this. Plain files have no limit.
    type: bytes
    default: 16G
  tmp_dir:
    description:
      - Where to unpack a zip or gzip file. The copy is private, has no name and is gone when the task ends.
      - The default is C(/var/tmp) or, if that is not writable, the system's temporary directory.
    type: path
"""

EXAMPLES = r"""
- name: Read a snapshot
  lifeboat.kube.snapshot_info:
    path: /var/backups/etcd/monday.db
  become: true
  register: snapshot

- name: Stop unless it can be restored
  ansible.builtin.assert:
    that: snapshot.findings == []
    fail_msg: "{{ snapshot.findings | map(attribute='message') | join(' ') }}"

- name: Try a token on a compressed RKE2 snapshot
  lifeboat.kube.snapshot_info:
    path: /var/lib/rancher/rke2/server/db/snapshots/etcd-snapshot-server1-1767225600.zip
    token: "{{ vault_rke2_token }}"
    tmp_dir: /var/lib/rancher
  become: true
"""

RETURN = r"""
findings:
  description:
    - What stands in the way of restoring this file. Empty if nothing does.
    - The codes are V(snapshot_missing), V(snapshot_unreadable), V(snapshot_corrupt), V(snapshot_too_large),
      V(disk_space), V(snapshot_no_checksum) and V(token_mismatch). RV(valid) stays true with the last two.
  returned: always
  type: list
  elements: dict
  contains:
    code: {description: A stable name for the problem., type: str}
    severity: {description: Always V(blocker)., type: str}
    host: {description: Empty. The runbooks fill it in., type: str}
    message: {description: What is wrong., type: str}
    fix: {description: What to type or do., type: str}
valid:
  description: Whether the file is a sound etcd database. If not, all that describes its content is null or empty.
  returned: always
  type: bool
path:
  description: The file that was read.
  returned: always
  type: str
size:
  description: The file's size in bytes. Null if it could not be opened.
  returned: always
  type: int
sha256:
  description: The SHA-256 of the file as it is on disk, as C(sha256sum) prints it. Null if it could not be read.
  returned: always
  type: str
compression:
  description: V(none), V(zip) or V(gzip).
  returned: always
  type: str
unpacked_size:
  description: The size of the plain snapshot in bytes. Null if it was not unpacked.
  returned: always
  type: int
has_checksum:
  description: Whether the snapshot ends in the SHA-256 checksum that etcd appends.
  returned: always
  type: bool
revision:
  description: The revision that etcd reports after restoring the snapshot with no revision bump.
  returned: always
  type: int
key_count:
  description: The number of live keys. Old versions and deleted keys do not count.
  returned: always
  type: int
etcd_version:
  description: The etcd cluster's version, whose last number is always 0. Null if none is recorded.
  returned: always
  type: str
  sample: 3.5.0
members:
  description:
    - The etcd members on record, sorted by name.
    - etcd 3.5.1 to 3.5.19 records no client URLs, and no name for a member that joined later.
    - After a restore with etcd 3.4, the members from before it stay on record beside the new ones.
  returned: always
  type: list
  elements: dict
  contains:
    id: {description: In hexadecimal as C(etcdctl) prints it., type: str}
    name: {description: Empty if none is on record., type: str}
    peer_urls: {description: Where other members reach it., type: list, elements: str}
    client_urls: {description: Where clients reach it., type: list, elements: str}
    is_learner: {description: Whether it has no vote., type: bool}
alarms:
  description: The alarms that were raised. A restored cluster starts with them.
  returned: always
  type: list
  elements: dict
  contains:
    member: {description: The id of the member that raised it., type: str}
    alarm: {description: V(NOSPACE) or V(CORRUPT)., type: str}
prefix:
  description: The API server's C(--etcd-prefix). Null if the snapshot holds no Kubernetes data.
  returned: always
  type: str
  sample: /registry
cluster_uid:
  description: The UID of the namespace C(kube-system), which identifies the cluster. Null if unknown.
  returned: always
  type: str
kubernetes_version:
  description: The version in the ConfigMap C(kubeadm-config). Null without one.
  returned: always
  type: str
  sample: v1.34.1
ca_fingerprints:
  description:
    - The SHA-256 of the DER form of each cluster CA certificate, sorted. Empty if unknown.
    - From C(kube-root-ca.crt) and the C(client-ca-file) of C(extension-apiserver-authentication), in C(kube-system).
  returned: always
  type: list
  elements: str
nodes:
  description: The Nodes, sorted by name. An encrypted one has its name, and its other fields are empty.
  returned: always
  type: list
  elements: dict
  contains:
    name: {description: The Node's name., type: str}
    uid: {description: The Node's UID., type: str}
    roles: {description: From its C(node-role.kubernetes.io) labels., type: list, elements: str}
    addresses: {description: Its IP addresses and host names., type: list, elements: str}
    os: {description: V(linux) or V(windows)., type: str}
    kubelet_version: {description: As the kubelet last reported it., type: str}
resources:
  description: The number of objects of each resource. A custom resource is named C(plural.group).
  returned: always
  type: dict
  sample: {nodes: 4, pods: 31, certificates.cert-manager.io: 2}
crds:
  description: The CustomResourceDefinitions, sorted by name. An encrypted one has its name and no versions.
  returned: always
  type: list
  elements: dict
  contains:
    name: {description: As C(plural.group)., type: str}
    stored_versions: {description: The versions in which objects may be stored., type: list, elements: str}
    versions: {description: The versions that it defines., type: list, elements: str}
encryption:
  description: The encryption keys that live objects need.
  returned: always
  type: list
  elements: dict
  contains:
    provider: {description: "Such as V(aescbc), V(aesgcm), V(secretbox) or V(kms).", type: str}
    key_name: {description: The name of the key or of the KMS plugin., type: str}
    count: {description: How many objects it encrypts., type: int}
token_fits:
  description: Whether O(token) is the one that the snapshot needs. Null without a token, or if it needs none.
  returned: always
  type: bool
token_hashes:
  description: The first 12 hexadecimal digits of the SHA-256 of each token password that has bootstrap data here.
  returned: always
  type: list
  elements: str
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._snapshot.reader import read_snapshot

ARGUMENT_SPEC: dict[str, dict[str, Any]] = {
    "path": {"type": "path", "required": True},
    "token": {"type": "str", "no_log": True},
    "max_unpacked_size": {"type": "bytes", "default": "16G"},
    "tmp_dir": {"type": "path"},
}


def main() -> None:
    module = AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True)
    params = module.params
    if params["max_unpacked_size"] <= 0:
        module.fail_json(msg="max_unpacked_size must be above zero.")
    snapshot = read_snapshot(
        params["path"], token=params["token"], max_unpacked_size=params["max_unpacked_size"], tmp_dir=params["tmp_dir"]
    )
    # Ansible blanks a no_log value wherever it occurs. A token such as "demo" or "1234" would corrupt names, digests
    # and numbers, and the gaps would give it away. Only the echoed arguments hold the token, so blank it there alone.
    if params["token"]:
        params["token"] = "VALUE_SPECIFIED_IN_NO_LOG_PARAMETER"
        module.no_log_values.clear()
    module.exit_json(changed=False, findings=snapshot.findings, **snapshot.info)


if __name__ == "__main__":
    main()
