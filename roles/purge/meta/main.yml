---
galaxy_info:
  author: The lifeboat.kube maintainers
  description: Plan and, once confirmed, delete set-aside data and safety snapshots
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
dependencies: []
