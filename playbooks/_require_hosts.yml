---
# Private. Ansible skips a play that matches no host, and exits with 0.
- name: Require hosts
  hosts: "{{ 'localhost' | lifeboat.kube._whole_run }}"
  gather_facts: false
  tasks:
    - name: Take the hosts from RKE1's cluster.yml, as there is no inventory
      ansible.builtin.add_host:
        name: "{{ item.name }}"
        ansible_host: "{{ item.address }}"
        ansible_port: "{{ item.port }}"
        ansible_user: "{{ item.user | default(omit, true) }}"
        ansible_ssh_private_key_file: "{{ item.key_file | default(omit, true) }}"
        ansible_ssh_common_args: "{{ item.ssh_arguments | default(omit, true) }}"
      loop: "{{ lifeboat_rke_config | lifeboat.kube._rke_hosts if _lifeboat_has_only_rke else [] }}"
      loop_control:
        label: "{{ item.name }}"
      vars:
        _lifeboat_has_only_rke: "{{ not groups.all and lifeboat_rke_config | default('', true) | length > 0 }}"
      changed_when: false

    - name: Check that the pattern matches a host
      ansible.builtin.fail:
        msg: No host matches "{{ lifeboat_hosts | default('all') }}". Check -i and lifeboat_hosts.
      when: query('ansible.builtin.inventory_hostnames', lifeboat_hosts | default('all')) | length == 0
