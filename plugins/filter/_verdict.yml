---
DOCUMENTATION:
  name: _verdict
  short_description: (Private) Turn the servers' answers into a verdict
  description: Private. The runbooks call it, and it may change in any release.
  author: The lifeboat.kube maintainers
  options:
    _input:
      description: The run's request. The other arguments are the hosts' evidence.
      type: dict
      required: true
