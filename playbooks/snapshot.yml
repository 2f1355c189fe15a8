---
- name: Require hosts
  ansible.builtin.import_playbook: _require_hosts.yml

- name: Save and verify a snapshot on every healthy etcd member
  hosts: "{{ lifeboat_hosts | default('all') }}"
  gather_facts: false
  strategy: linear
  roles:
    - lifeboat.kube.snapshot
