---
# A Windows worker stops posting its status after a restore.
ansible:
  env:
    LIFEBOAT_TOPOLOGY: rke2
scenario:
  test_sequence: [create, verify, destroy]
