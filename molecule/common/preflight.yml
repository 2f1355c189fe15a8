---
- name: Check that a restore would work before the story begins
  ansible.builtin.import_playbook: lifeboat.kube.preflight
  vars:
    lifeboat_snapshot: latest
