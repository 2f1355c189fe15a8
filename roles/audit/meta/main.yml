---
galaxy_info:
  author: The lifeboat.kube maintainers
  description: Check that every cluster has a good, fresh snapshot that would restore, and change nothing
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
dependencies: []
