---
- name: Gather evidence and decide
  ansible.builtin.include_role:
    name: lifeboat.kube.internal
    tasks_from: plan
  vars:
    _lifeboat_runbook: preflight

- name: Conclude
  ansible.builtin.include_role:
    name: lifeboat.kube.internal
    tasks_from: conclude
