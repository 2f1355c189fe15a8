---
galaxy_info:
  author: The lifeboat.kube maintainers
  description: Plan a restore through Rancher and, once it is confirmed, carry it out
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
dependencies: []
