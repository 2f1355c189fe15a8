---
- name: Require hosts
  ansible.builtin.import_playbook: _require_hosts.yml

- name: Restore a snapshot into a throw-away etcd, and check its content
  hosts: "{{ lifeboat_hosts | default('all') }}"
  gather_facts: false
  strategy: linear
  roles:
    - lifeboat.kube.drill
