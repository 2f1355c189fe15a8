---
galaxy_info:
  author: The lifeboat.kube maintainers
  description: Private. The task files that the runbooks share
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
dependencies: []
