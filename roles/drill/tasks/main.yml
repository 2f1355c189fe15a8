---
- name: Drill
  ansible.builtin.include_role:
    name: lifeboat.kube.internal
    tasks_from: drill
  vars:
    _lifeboat_runbook: drill

- name: Conclude
  ansible.builtin.include_role:
    name: lifeboat.kube.internal
    tasks_from: conclude
