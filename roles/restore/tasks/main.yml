---
- name: Gather evidence and decide
  ansible.builtin.include_role:
    name: lifeboat.kube.internal
    tasks_from: plan
  vars:
    _lifeboat_runbook: restore

- name: Start from a recovery bundle
  ansible.builtin.include_role:
    name: lifeboat.kube.internal
    tasks_from: rebuild
  when: "'rebuild' in _lifeboat_orders"

- name: Apply the plan
  ansible.builtin.include_role:
    name: lifeboat.kube.internal
    tasks_from: walk
  when: _lifeboat_decision.apply

- name: Conclude
  ansible.builtin.include_role:
    name: lifeboat.kube.internal
    tasks_from: conclude
