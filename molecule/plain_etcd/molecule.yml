---
# Plain etcd under a control plane on another host.
ansible:
  env:
    LIFEBOAT_TOPOLOGY: etcd
  playbooks:
    converge: ../common/restore.yml
