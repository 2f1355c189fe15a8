---
# Every server is destroyed, and the cluster comes back from S3 and a recovery bundle.
ansible:
  env:
    LIFEBOAT_TOPOLOGY: rke1
scenario:
  test_sequence: [create, verify, destroy]
