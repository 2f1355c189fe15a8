---
# Private: part of servers.yml.
- name: Step 2, fetch the snapshot
  lifeboat.kube._step:
    step: export

- name: Step 2, stage and build the new data
  lifeboat.kube._step:
    step: stage
