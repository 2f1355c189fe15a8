---
DOCUMENTATION:
  name: _verify_orders
  short_description: (Private) Choose what each server must verify
  description: Private. The runbooks call it, and it may change in any release.
  author: The lifeboat.kube maintainers
  options:
    _input:
      description: The run's request. The other arguments are the hosts' evidence.
      type: dict
      required: true
