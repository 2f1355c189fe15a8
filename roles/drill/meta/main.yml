---
galaxy_info:
  author: The lifeboat.kube maintainers
  description: Restore a snapshot into a throw-away etcd, and check its content
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
dependencies: []
