---
galaxy_info:
  author: The lifeboat.kube maintainers
  description: List everything that would stop a restore, and change nothing
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
dependencies: []
