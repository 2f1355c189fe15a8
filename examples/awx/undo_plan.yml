---
- name: Plan an undo
  ansible.builtin.import_playbook: lifeboat.kube.undo
