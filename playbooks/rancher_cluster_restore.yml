---
- name: Require hosts
  ansible.builtin.import_playbook: _require_hosts.yml

- name: Plan a restore through Rancher and, once it is confirmed, carry it out
  hosts: "{{ lifeboat_hosts | default('all') }}"
  gather_facts: false
  strategy: linear
  roles:
    - lifeboat.kube.rancher_cluster_restore
