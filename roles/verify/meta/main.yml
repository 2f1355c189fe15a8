---
galaxy_info:
  author: The lifeboat.kube maintainers
  description: Check members, content, API caches and kubelets, and change nothing
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
dependencies: []
