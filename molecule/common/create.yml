---
- name: Start a fresh lab
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Remove any earlier lab, and boot the hosts
      ansible.builtin.command:
        cmd: "{{ ansible_playbook_python }} -m tests.lab {{ item }}"
        chdir: "{{ playbook_dir }}/../.."
      loop:
        - down
        - up {{ lookup('ansible.builtin.env', 'LIFEBOAT_TOPOLOGY') | default('kubeadm', true) }}
      changed_when: true
      when: not lookup('ansible.builtin.env', 'LIFEBOAT_OWN_MACHINES')
