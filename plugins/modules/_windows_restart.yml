---
DOCUMENTATION:
  module: _windows_restart
  short_description: (Private) Restart a Windows RKE2 agent and wait for a steady kubelet
  description:
    - Private. The runbooks call it, and it may change in any release.
  author: The lifeboat.kube maintainers
  extends_documentation_fragment:
    - lifeboat.kube._attributes
    - lifeboat.kube._order
