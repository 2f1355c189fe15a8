---
# The id is an artifact of the plan job. Without it lifeboat_confirm is empty, which fails the job.
- name: Apply the approved undo
  ansible.builtin.import_playbook: lifeboat.kube.undo
  vars:
    lifeboat_confirm: "{{ lifeboat_plan_id | default('') }}"
