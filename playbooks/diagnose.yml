---
- name: Require hosts
  ansible.builtin.import_playbook: _require_hosts.yml

- name: Find out why a cluster or its restore is stuck, and change nothing
  hosts: "{{ lifeboat_hosts | default('all') }}"
  gather_facts: false
  strategy: linear
  roles:
    - lifeboat.kube.diagnose
