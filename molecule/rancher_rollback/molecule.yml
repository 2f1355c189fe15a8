---
# Rancher from a backup through an upgrade to the rollback, then onto a fresh cluster. All on loopback.
scenario:
  test_sequence: [verify]
