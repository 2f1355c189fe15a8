#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE)

from __future__ import annotations

DOCUMENTATION = r"""
module: etcd_probe_info
short_description: Find an etcd that still runs where it should not
description:
  - Connects from the host to each address, with no credentials, and looks at the certificate that answers.
  - A probe can prove that etcd runs, never that it is stopped. A refusal may be a firewall, or a restart.
author: The lifeboat.kube maintainers
extends_documentation_fragment:
  - lifeboat.kube._attributes.info
options:
  addresses:
    description: Names, addresses or URLs. One that has a port is probed on that port alone.
    type: list
    elements: str
    required: true
  ports:
    description: The ports to try.
    type: list
    elements: int
    default: [2379, 2380]
  ca_cert:
    description: The cluster's etcd CA, as a PEM file on the host. Without it, whatever listens counts as V(running).
    type: path
  timeout:
    description: Seconds to wait for each answer.
    type: float
    default: 3.0
"""

EXAMPLES = r"""
- name: Make sure that the removed servers are quiet
  lifeboat.kube.etcd_probe_info:
    addresses: [192.0.2.12, 192.0.2.13]
    ca_cert: /etc/kubernetes/pki/etcd/ca.crt
  register: probed
  failed_when: probed.findings | length > 0
"""

RETURN = r"""
states:
  description:
    - Each address's state.
    - V(running) has a certificate from this CA, V(foreign) is something else, V(refused) has nothing listening,
      and V(unknown) gave no answer.
  returned: always
  type: dict
  sample: {"192.0.2.12": running, "192.0.2.13": refused}
findings:
  description: V(member_running) for each address that is V(running).
  returned: always
  type: list
  elements: dict
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._errors import LifeboatError
from ..module_utils._etcd import probe

ARGUMENT_SPEC = {
    "addresses": {"type": "list", "elements": "str", "required": True},
    "ports": {"type": "list", "elements": "int", "default": list(probe.DEFAULT_PORTS)},
    "ca_cert": {"type": "path"},
    "timeout": {"type": "float", "default": 3.0},
}


def main() -> None:
    module = AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True)
    try:
        result = probe.report(**module.params)
    except LifeboatError as error:
        module.fail_json(msg=f"{error.message} {error.fix}")
    module.exit_json(changed=False, **result)


if __name__ == "__main__":
    main()
