---
- name: Require hosts
  ansible.builtin.import_playbook: _require_hosts.yml

- name: Check members, content, API caches and kubelets, and change nothing
  hosts: "{{ lifeboat_hosts | default('all') }}"
  gather_facts: false
  strategy: linear
  roles:
    - lifeboat.kube.verify
