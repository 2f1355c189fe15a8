---
- name: Share out the verification
  ansible.builtin.set_fact:
    _lifeboat_checks: "{{ _lifeboat_request | lifeboat.kube._verify_orders(_lifeboat_nodes) }}"
  run_once: true

- name: Verify members, content, caches and heartbeats
  lifeboat.kube._verify:
    request: "{{ _lifeboat_request }}"
    layout: "{{ _lifeboat_layout }}"
    order: "{{ _lifeboat_checks[inventory_hostname] }}"
  when: inventory_hostname in _lifeboat_checks
  register: _lifeboat_answer

- name: Reach a verdict
  ansible.builtin.set_fact:
    _lifeboat_verdict: "{{ _lifeboat_request | lifeboat.kube._verdict(_lifeboat_nodes, _lifeboat_answers) }}"
  vars:
    _lifeboat_answers: "{{ dict(_lifeboat_checks | zip(_lifeboat_checks | map('extract', hostvars, '_lifeboat_answer'))) }}"
  run_once: true
