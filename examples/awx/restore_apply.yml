---
# Both values are artifacts of the plan job. Without them lifeboat_confirm is empty, which fails the job.
- name: Apply the approved restore
  ansible.builtin.import_playbook: lifeboat.kube.restore
  vars:
    lifeboat_confirm: "{{ lifeboat_plan_id | default('') }}"
    lifeboat_snapshot: "{{ lifeboat_plan_snapshot | default('') }}"
