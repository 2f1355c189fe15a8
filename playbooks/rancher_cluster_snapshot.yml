---
- name: Require hosts
  ansible.builtin.import_playbook: _require_hosts.yml

- name: Have Rancher take a snapshot, and verify it
  hosts: "{{ lifeboat_hosts | default('all') }}"
  gather_facts: false
  strategy: linear
  roles:
    - lifeboat.kube.rancher_cluster_snapshot
