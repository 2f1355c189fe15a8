---
# Every control plane is destroyed, and the cluster comes back from a snapshot and its recovery bundle.
ansible:
  env:
    LIFEBOAT_TOPOLOGY: kubeadm
scenario:
  test_sequence: [create, verify, destroy]
