---
- name: Require hosts
  ansible.builtin.import_playbook: _require_hosts.yml

- name: Plan and, once confirmed, put back the data from before the last restore
  hosts: "{{ lifeboat_hosts | default('all') }}"
  gather_facts: false
  strategy: linear
  roles:
    - lifeboat.kube.undo
