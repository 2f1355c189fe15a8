---
- name: Plan Rancher's rollback and, once it is confirmed, carry it out
  hosts: localhost
  gather_facts: false
  roles:
    - lifeboat.kube.rancher_server_rollback
