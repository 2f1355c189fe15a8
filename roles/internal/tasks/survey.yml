---
# Private: the evidence for a plan.
- name: Discover
  ansible.builtin.import_tasks: discover.yml

- name: Share out the costly checks
  ansible.builtin.set_fact:
    _lifeboat_orders: "{{ _lifeboat_request | lifeboat.kube._survey_orders(_lifeboat_nodes) }}"
  run_once: true

- name: Read the snapshot and compare it with today
  lifeboat.kube._survey:
    request: "{{ _lifeboat_request }}"
    order: "{{ _lifeboat_orders.first[inventory_hostname] }}"
  when: inventory_hostname in _lifeboat_orders.first
  register: _lifeboat_first

- name: Probe absent members and try the keys
  lifeboat.kube._survey:
    request: "{{ _lifeboat_request }}"
    order: "{{ _lifeboat_orders.second[inventory_hostname] }}"
  when: inventory_hostname in _lifeboat_orders.second
  register: _lifeboat_second
