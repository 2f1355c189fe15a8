---
# Refusals that change nothing.
ansible:
  playbooks:
    converge: ../common/preflight.yml
