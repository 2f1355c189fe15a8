---
# A restore after a bad change, then undo and purge.
ansible:
  playbooks:
    converge: ../shared/restore.yml
