---
- name: Run the runbook
  ansible.builtin.include_role:
    name: lifeboat.kube.internal
    tasks_from: rancher
  vars:
    _lifeboat_runbook: rancher_server_rollback
