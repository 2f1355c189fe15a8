---
# An RKE2 cluster that Rancher provisioned, whose snapshots and restores go through Rancher's planner.
ansible:
  env:
    LIFEBOAT_TOPOLOGY: rke2
scenario:
  test_sequence: [create, verify, destroy]
