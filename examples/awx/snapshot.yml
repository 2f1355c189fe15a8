---
- name: Take a snapshot of every cluster
  ansible.builtin.import_playbook: lifeboat.kube.snapshot
