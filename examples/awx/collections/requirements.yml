---
collections:
  # Your copy of lifeboat.kube. Pin a tag, so that a plan and its apply job run the same code.
  - name: https://git.example/lifeboat/kube.git
    type: git
    version: main
  # With Windows workers, add ansible.windows.
