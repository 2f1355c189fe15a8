---
- name: Restore a snapshot into a throw-away etcd
  ansible.builtin.import_playbook: lifeboat.kube.drill
