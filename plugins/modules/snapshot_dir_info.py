#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE)

from __future__ import annotations

DOCUMENTATION = r"""
module: snapshot_dir_info
short_description: Find out where a snapshot folder really leads
description:
  - Follows every symbolic link in a path, and reports a folder that is missing, dangling, a loop or not a folder.
  - Gives up on a mount that does not answer within 20 seconds.
author: The lifeboat.kube maintainers
extends_documentation_fragment:
  - lifeboat.kube._attributes.info
options:
  path:
    description: The folder, on the host.
    type: path
    required: true
  distribution:
    description:
      - Who else uses the folder. To Lifeboat itself a sound link is harmless.
      - RKE2 and K3s do not list or prune through a link with no trailing slash, and create only their default folder.
      - RKE1's restore container sees only the folder's parent, which is C(/opt/rke). With V(rke1), every link is
        followed as that container would, and there is a blocker exactly when it could not read the folder.
    type: str
    choices: [auto, rke2, k3s, rke1, kubeadm, etcd]
    default: auto
"""

EXAMPLES = r"""
- name: Check the snapshot folder
  lifeboat.kube.snapshot_dir_info:
    path: /var/backups/lifeboat
  register: folder
"""

RETURN = r"""
resolved:
  description: The path with no link left in it, or null for a loop.
  returned: always
  type: str
links:
  description: Each link on the way, with its C(path), its C(target) and whether it is C(dangling).
  returned: always
  type: list
  elements: dict
exists:
  description: Whether the path leads to a folder.
  returned: always
  type: bool
free:
  description: Free bytes where the folder is or would be, or null.
  returned: always
  type: int
findings:
  description: V(snapshot_dir_symlink), V(snapshot_dir_missing) and V(rke_folder_wiped).
  returned: always
  type: list
  elements: dict
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._node import snapshot_folder

ARGUMENT_SPEC = {
    "path": {"type": "path", "required": True},
    "distribution": {"type": "str", "choices": ["auto", "rke2", "k3s", "rke1", "kubeadm", "etcd"], "default": "auto"},
}


def main() -> None:
    module = AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True)
    folder = snapshot_folder.inspect(module.params["path"], used_by=module.params["distribution"])
    disk = folder.pop("disk")
    module.exit_json(changed=False, free=disk["free"] if disk else None, **folder)


if __name__ == "__main__":
    main()
