#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE)

from __future__ import annotations

DOCUMENTATION = r"""
module: node_info
short_description: Discover a host's part in a Kubernetes or etcd cluster
description:
  - Reads the configuration that the host's services really use, and asks the local etcd member how it is.
  - For kubeadm and plain etcd that is static pod manifests, systemd units, environment files and etcd's YAML file.
  - For RKE2 and K3s it is the configuration file, its drop-ins, the unit's environment files and its command line.
  - For RKE1 it is the containers that C(rke) has made.
  - Works on an RKE2 agent under Windows too, with no Python there.
  - Returns no secret. It fails only when misused; a host that cannot be read gives a finding.
author: The lifeboat.kube maintainers
extends_documentation_fragment:
  - lifeboat.kube._attributes.info
options:
  distribution:
    description: What to expect. It decides only where a host has several, or where nothing is installed.
    type: str
    choices: [auto, rke2, k3s, rke1, kubeadm, etcd]
    default: auto
  config_file:
    description:
      - On the host, the C(config.yaml) of RKE2 or K3s, or etcd's manifest, YAML configuration or environment file.
      - With it, nothing needs to be installed.
    type: path
  kubernetes_dir:
    description: The folder that holds C(manifests), C(pki) and C(admin.conf).
    type: path
    default: /etc/kubernetes
  admin_kubeconfig:
    description: The kubeconfig with which the host's C(kubectl) asks its API server. By default C(admin.conf).
    type: path
  etcd_service:
    description: The systemd unit of a plain etcd.
    type: str
    default: etcd
  etcd_ca_cert:
    description: The CA of etcd's client port, in place of the discovered one.
    type: path
  etcd_client_cert:
    description: The certificate with which to ask etcd, in place of the discovered one.
    type: path
  etcd_client_key:
    description: The path of the key of O(etcd_client_cert).
    type: path
  snapshot_dir:
    description: The folder of this host's snapshots. By default the distribution's own, else C(/var/backups/lifeboat).
    type: path
  snapshot:
    description: A file name in O(snapshot_dir), or an absolute path, to list even if it is not named like a snapshot.
    type: str
  state_dir:
    description: The folder of Lifeboat's journal.
    type: path
    default: /var/lib/lifeboat
"""

EXAMPLES = r"""
- name: Discover the host
  lifeboat.kube.node_info:
  register: node

- name: Show where etcd keeps its data
  ansible.builtin.debug:
    var: node.data_dir
  when: "'etcd' in node.roles"
"""

RETURN = r"""
distribution:
  description: V(rke2), V(k3s), V(rke1), V(kubeadm), V(etcd), or null if the host is in no cluster or cannot be read.
  returned: always
  type: str
roles:
  description: Any of V(etcd), V(control_plane) and V(worker). A worker is a host with a kubelet and nothing else.
  returned: always
  type: list
  elements: str
node_name:
  description: The Node's name, else the etcd member's, else the host's.
  returned: always
  type: str
data_dir:
  description: The C(data-dir) of RKE2 or K3s. Otherwise etcd's data directory on the host, or null.
  returned: always
  type: str
snapshot_dir:
  description: The folder of this host's snapshots.
  returned: always
  type: str
snapshots:
  description: The snapshots found, each with C(path), C(size) and C(created) in Unix seconds. They are not verified.
  returned: always
  type: list
  elements: dict
server_url:
  description: The C(server) of RKE2 or K3s. Otherwise the API server that the kubelet joins. Null if there is none.
  returned: always
  type: str
s3:
  description:
    - The S3 settings of RKE2 or K3s, under the option names of M(lifeboat.kube.s3_info) and with no keys.
    - They come from the configuration Secret if that is in use and this host's API server is up. Null if S3 is off.
  returned: always
  type: dict
rancher_managed:
  description: Whether Rancher's system agent is installed, or Rancher has written the configuration.
  returned: always
  type: bool
findings:
  description: Problems of this host alone, each with C(code), C(severity), C(host), C(message) and C(fix).
  returned: always
  type: list
  elements: dict
private:
  description: The runbooks' evidence. It may change in any release.
  returned: always
  type: dict
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._errors import failure
from ..module_utils._node import configuration, storage
from ..module_utils._node.snapshot_folder import DEFAULT_SNAPSHOT_DIR
from ..module_utils._types import Json
from ..module_utils._walk.workspace import DEFAULT_STATE_DIR

ARGUMENT_SPEC = {
    "distribution": {"type": "str", "choices": ["auto", "rke2", "k3s", "rke1", "kubeadm", "etcd"], "default": "auto"},
    "config_file": {"type": "path"},
    "kubernetes_dir": {"type": "path", "default": "/etc/kubernetes"},
    "admin_kubeconfig": {"type": "path"},
    "etcd_service": {"type": "str", "default": "etcd"},
    "etcd_ca_cert": {"type": "path"},
    "etcd_client_cert": {"type": "path"},
    "etcd_client_key": {"type": "path", "no_log": False},
    "snapshot_dir": {"type": "path"},
    "snapshot": {"type": "str"},
    "state_dir": {"type": "path", "default": DEFAULT_STATE_DIR},
}


def main() -> None:
    """The answer holds raw files. The action plugin of the same name parses them, and passes on no secret."""
    private = {"also_read": {"type": "list", "elements": "str", "default": []}}
    module = AnsibleModule(argument_spec={**ARGUMENT_SPEC, **private}, supports_check_mode=True)
    options = module.params
    answer: Json = {"options": options}
    try:
        answer["raw"] = configuration.collect(options)
        folder = options["snapshot_dir"] or DEFAULT_SNAPSHOT_DIR
        answer["storage"] = storage.collect(options["state_dir"], folder, options["snapshot"])
    except Exception as error:
        answer["error"] = failure(error)
    module.exit_json(changed=False, answer=answer)


if __name__ == "__main__":
    main()
