---
- name: Plan Rancher's rollback and, once it is confirmed, carry it out
  hosts: "{{ 'localhost' | lifeboat.kube._whole_run }}"
  gather_facts: false
  roles:
    - lifeboat.kube.rancher_server_rollback
