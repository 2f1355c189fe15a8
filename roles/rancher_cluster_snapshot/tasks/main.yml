---
- name: Gather evidence and decide
  ansible.builtin.include_role:
    name: lifeboat.kube.internal
    tasks_from: plan
  vars:
    _lifeboat_runbook: rancher_cluster_snapshot

- name: Save
  ansible.builtin.include_role:
    name: lifeboat.kube.internal
    tasks_from: save

- name: Conclude
  ansible.builtin.include_role:
    name: lifeboat.kube.internal
    tasks_from: conclude
