---
# Private. Ansible skips a play that matches no host, and exits with 0.
- name: Require hosts
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Check that the pattern matches a host
      ansible.builtin.fail:
        msg: No host matches "{{ lifeboat_hosts | default('all') }}". Check -i and lifeboat_hosts.
      when: query('ansible.builtin.inventory_hostnames', lifeboat_hosts | default('all')) | length == 0
