---
# A restore that is already stuck: an empty bucket name, a deleted server that still runs etcd, and a host that is off.
ansible:
  env:
    LIFEBOAT_TOPOLOGY: rke2
scenario:
  test_sequence: [create, verify, destroy]
