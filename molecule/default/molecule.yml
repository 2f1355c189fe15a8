---
# A restore after a bad change, then undo and purge.
ansible:
  playbooks:
    converge: ../common/restore.yml
