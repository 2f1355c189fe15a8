---
- name: Back Rancher up, and verify the archive
  hosts: "{{ 'localhost' | lifeboat.kube._whole_run }}"
  gather_facts: false
  roles:
    - lifeboat.kube.rancher_server_backup
