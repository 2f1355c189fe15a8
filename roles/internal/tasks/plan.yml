---
- name: Read the variables
  ansible.builtin.import_tasks: request.yml

- name: Gather the evidence
  ansible.builtin.import_tasks: survey.yml

- name: Step 1, plan
  lifeboat.kube._announce:
    request: "{{ _lifeboat_request }}"
    decision: "{{ _lifeboat_request | lifeboat.kube._decide(_lifeboat_nodes, _lifeboat_surveys) }}"
  vars:
    _lifeboat_surveys: >-
      {{ _lifeboat_orders.first | map('extract', hostvars, '_lifeboat_first') | list
         + _lifeboat_orders.second | map('extract', hostvars, '_lifeboat_second') | list }}
  register: _lifeboat_decision
  run_once: true
