---
- name: Audit every cluster's backups
  ansible.builtin.import_playbook: lifeboat.kube.audit
