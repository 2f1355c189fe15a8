---
galaxy_info:
  author: The lifeboat.kube maintainers
  description: Save and verify a snapshot on every healthy etcd member
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
dependencies: []
