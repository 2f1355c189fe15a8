---
- name: Gather evidence and decide
  ansible.builtin.include_role:
    name: lifeboat.kube.internal
    tasks_from: plan
  vars:
    _lifeboat_runbook: rancher_cluster_restore

- name: Apply the plan
  ansible.builtin.include_role:
    name: lifeboat.kube.internal
    tasks_from: walk
  when: _lifeboat_decision.apply

- name: Conclude
  ansible.builtin.include_role:
    name: lifeboat.kube.internal
    tasks_from: conclude
