---
- name: Back Rancher up, and verify the archive
  hosts: localhost
  gather_facts: false
  roles:
    - lifeboat.kube.rancher_server_backup
