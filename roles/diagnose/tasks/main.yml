---
- name: Read the variables
  ansible.builtin.include_role:
    name: lifeboat.kube.internal
    tasks_from: request
  vars:
    _lifeboat_runbook: diagnose

- name: Discover
  ansible.builtin.include_role:
    name: lifeboat.kube.internal
    tasks_from: discover

- name: Diagnose and conclude
  ansible.builtin.include_role:
    name: lifeboat.kube.internal
    tasks_from: conclude
