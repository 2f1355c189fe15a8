---
- name: Require hosts
  ansible.builtin.import_playbook: _require_hosts.yml

- name: Check that every cluster has a good, fresh snapshot that would restore, and change nothing
  hosts: "{{ lifeboat_hosts | default('all') }}"
  gather_facts: false
  strategy: linear
  roles:
    - lifeboat.kube.audit
