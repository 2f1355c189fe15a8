---
- name: Gather evidence and decide
  ansible.builtin.include_role:
    name: lifeboat.kube.internal
    tasks_from: plan
  vars:
    _lifeboat_runbook: preflight

- name: Start from a recovery bundle
  ansible.builtin.include_role:
    name: lifeboat.kube.internal
    tasks_from: rebuild
  when: "'rebuild' in _lifeboat_orders"

- name: Conclude
  ansible.builtin.include_role:
    name: lifeboat.kube.internal
    tasks_from: conclude
