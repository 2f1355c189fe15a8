---
# RKE1 on real Docker: what the documented procedure does to whoever follows it by hand.
ansible:
  env:
    LIFEBOAT_TOPOLOGY: rke1
scenario:
  test_sequence: [create, verify, destroy]
