---
# Private: part of servers.yml.
- name: Step 7, start the servers without etcd
  lifeboat.kube._step:
    step: attach

- name: Step 7, join the other members, one at a time
  lifeboat.kube._step:
    step: join
  throttle: 1
