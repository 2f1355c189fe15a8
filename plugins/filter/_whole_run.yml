---
DOCUMENTATION:
  name: _whole_run
  short_description: (Private) Refuse the options that would run only a part of a runbook
  description: Private. The runbooks call it, and it may change in any release.
  author: The lifeboat.kube maintainers
  options:
    _input:
      description: A play's host pattern, which is the one thing that Ansible evaluates whatever the options.
      type: str
      required: true
