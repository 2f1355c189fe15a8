---
- name: Audit
  ansible.builtin.include_role:
    name: lifeboat.kube.internal
    tasks_from: audit
  vars:
    _lifeboat_runbook: audit

- name: Conclude
  ansible.builtin.include_role:
    name: lifeboat.kube.internal
    tasks_from: conclude
