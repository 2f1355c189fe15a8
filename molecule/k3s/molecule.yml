---
# K3s with split roles: S3 by its Secret, then a reset without its first server.
ansible:
  env:
    LIFEBOAT_TOPOLOGY: k3s
scenario:
  test_sequence: [create, verify, destroy]
