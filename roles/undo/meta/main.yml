---
galaxy_info:
  author: The lifeboat.kube maintainers
  description: Plan and, once confirmed, put back the data from before the last restore
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
dependencies: []
