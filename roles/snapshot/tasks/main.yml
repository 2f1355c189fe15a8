---
- name: Gather evidence and decide
  ansible.builtin.include_role:
    name: lifeboat.kube.internal
    tasks_from: plan
  vars:
    _lifeboat_runbook: snapshot

- name: Save
  ansible.builtin.include_role:
    name: lifeboat.kube.internal
    tasks_from: save

- name: Store the recovery bundle
  ansible.builtin.include_role:
    name: lifeboat.kube.internal
    tasks_from: bundle

- name: Delete old snapshots
  ansible.builtin.include_role:
    name: lifeboat.kube.internal
    tasks_from: retention

- name: Conclude
  ansible.builtin.include_role:
    name: lifeboat.kube.internal
    tasks_from: conclude
