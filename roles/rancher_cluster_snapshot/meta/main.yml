---
galaxy_info:
  author: The lifeboat.kube maintainers
  description: Have Rancher take a snapshot, and verify it
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
dependencies: []
