---
DOCUMENTATION:
  name: _survey_orders
  short_description: (Private) Choose which host gathers which costly evidence
  description: Private. The runbooks call it, and it may change in any release.
  author: The lifeboat.kube maintainers
  options:
    _input:
      description: The run's request. The other arguments are the hosts' evidence.
      type: dict
      required: true
