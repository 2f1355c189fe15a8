---
# Private: part of servers.yml.
- name: Step 4, find the most advanced member
  lifeboat.kube._step:
    step: elect

- name: Step 4, copy its data
  lifeboat.kube._step:
    step: capture

- name: Stage the copy
  ansible.builtin.import_tasks: stage.yml
