---
# The survey must not ask for lifeboat_snapshot itself. Its answer would reach the apply job as an extra variable,
# and beat the file that the plan has pinned.
- name: Plan a restore
  ansible.builtin.import_playbook: lifeboat.kube.restore
  vars:
    lifeboat_snapshot: "{{ snapshot_to_restore | default('') }}"
