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

- name: Store the recovery bundle
  ansible.builtin.include_role:
    name: lifeboat.kube.internal
    tasks_from: bundle

- name: Conclude
  ansible.builtin.include_role:
    name: lifeboat.kube.internal
    tasks_from: conclude
