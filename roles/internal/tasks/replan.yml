---
# Private: part of rebuild.yml. Plans as plan.yml does, within the same run.
- name: Gather the evidence
  ansible.builtin.import_tasks: survey.yml

- name: Try the bundle's keys
  lifeboat.kube._rebuild:
    stage: keys
    request: "{{ _lifeboat_request }}"
    layout: "{{ _lifeboat_layout }}"
  when: inventory_hostname in _lifeboat_orders.bundled_keys
  register: _lifeboat_third

- name: Step 1, plan
  lifeboat.kube._announce:
    request: "{{ _lifeboat_request }}"
    decision: "{{ _lifeboat_request | lifeboat.kube._decide(_lifeboat_nodes, _lifeboat_surveys) }}"
  vars:
    _lifeboat_surveys: >-
      {{ _lifeboat_orders.first | map('extract', hostvars, '_lifeboat_first') | list
         + _lifeboat_orders.second | map('extract', hostvars, '_lifeboat_second') | list
         + _lifeboat_orders.bundled_keys | map('extract', hostvars, '_lifeboat_third') | list }}
  register: _lifeboat_decision
  run_once: true
