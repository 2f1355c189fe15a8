---
# Refusals that change nothing.
ansible:
  playbooks:
    converge: ../shared/preflight.yml
