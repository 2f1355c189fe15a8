---
- name: Plan
  ansible.builtin.import_playbook: lifeboat.kube.restore

- name: Apply
  ansible.builtin.import_playbook: lifeboat.kube.restore
  vars:
    lifeboat_confirm: "{{ lifeboat_report.plan_id }}"
