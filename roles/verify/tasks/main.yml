---
- name: Gather evidence and decide
  ansible.builtin.include_role:
    name: lifeboat.kube.internal
    tasks_from: plan
  vars:
    _lifeboat_runbook: verify

- name: Verify
  ansible.builtin.include_role:
    name: lifeboat.kube.internal
    tasks_from: verify
  when: _lifeboat_decision.usable

- name: Conclude
  ansible.builtin.include_role:
    name: lifeboat.kube.internal
    tasks_from: conclude
