---
DOCUMENTATION:
  name: _rke_hosts
  short_description: (Private) Read the hosts out of RKE1's cluster.yml
  description: Private. The playbooks call it, and it may change in any release.
  author: The lifeboat.kube maintainers
  options:
    _input:
      description: The file's path.
      type: str
      required: true
