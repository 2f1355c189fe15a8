---
galaxy_info:
  author: The lifeboat.kube maintainers
  description: Find out why a cluster or its restore is stuck, and change nothing
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
dependencies: []
