---
DOCUMENTATION:
  module: _windows_logs
  short_description: (Private) Read the events and the kubelet log of a Windows RKE2 agent
  description:
    - Private. The runbooks call it, and it may change in any release.
  author: The lifeboat.kube maintainers
  extends_documentation_fragment:
    - lifeboat.kube._attributes.info
    - lifeboat.kube._order
