---
# The token and the CAs were rotated, and a host was rebuilt, since the snapshot.
ansible:
  env:
    LIFEBOAT_TOPOLOGY: rke2
scenario:
  test_sequence: [create, verify, destroy]
