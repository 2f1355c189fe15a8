---
# Private: part of servers.yml.
- name: Step 2, get the tools or the token ready
  lifeboat.kube._step:
    step: equip
