---
galaxy_info:
  author: The lifeboat.kube maintainers
  description: Back Rancher up, and verify the archive
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
dependencies: []
