---
- name: Refuse direct use
  ansible.builtin.fail:
    msg: lifeboat.kube.internal is private. Use a runbook's role, such as lifeboat.kube.restore.
