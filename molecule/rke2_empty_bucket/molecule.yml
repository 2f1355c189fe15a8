---
# A local restore with S3 switched on and no bucket name.
ansible:
  env:
    LIFEBOAT_TOPOLOGY: rke2
scenario:
  test_sequence: [create, verify, destroy]
