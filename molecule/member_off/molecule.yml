---
# A restore with a member powered off, which later comes back.
ansible:
  playbooks:
    converge: ../common/preflight.yml
