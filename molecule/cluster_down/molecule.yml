---
# A restore with every etcd stopped, other runtime tools, and a dead worker.
ansible:
  playbooks:
    converge: ../common/preflight.yml
