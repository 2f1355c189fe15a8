---
- name: Require hosts
  ansible.builtin.import_playbook: _require_hosts.yml

- name: Plan and, once confirmed, delete set-aside data and safety snapshots
  hosts: "{{ lifeboat_hosts | default('all') }}"
  gather_facts: false
  strategy: linear
  roles:
    - lifeboat.kube.purge
