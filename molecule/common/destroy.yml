---
- name: Remove the lab
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Power the hosts off and delete their disks
      ansible.builtin.command:
        cmd: "{{ ansible_playbook_python }} -m tests.lab down"
        chdir: "{{ playbook_dir }}/../.."
      changed_when: true
      when: not lookup('ansible.builtin.env', 'LIFEBOAT_OWN_MACHINES')
