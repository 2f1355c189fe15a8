---
- name: Require hosts
  ansible.builtin.import_playbook: _require_hosts.yml

- name: List everything that would stop a restore, and change nothing
  hosts: "{{ lifeboat_hosts | default('all') }}"
  gather_facts: false
  strategy: linear
  roles:
    - lifeboat.kube.preflight
