---
# Every server is destroyed, and the cluster comes back from S3 and a recovery bundle.
ansible:
  env:
    LIFEBOAT_TOPOLOGY: k3s
scenario:
  test_sequence: [create, verify, destroy]
