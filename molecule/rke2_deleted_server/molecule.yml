---
# Two servers are deleted and the third is restored, while etcd runs on in a deleted one.
ansible:
  env:
    LIFEBOAT_TOPOLOGY: rke2
scenario:
  test_sequence: [create, verify, destroy]
