---
# A killed controller and a power cut, then the same command, twice.
ansible:
  playbooks:
    converge: ../common/preflight.yml
