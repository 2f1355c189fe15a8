---
# What upstream does to whoever restores by hand, and the way out of it.
ansible:
  env:
    LIFEBOAT_TOPOLOGY: rke2
scenario:
  test_sequence: [create, verify, destroy]
