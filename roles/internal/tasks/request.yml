---
- name: Read the variables
  lifeboat.kube._request:
    runbook: "{{ _lifeboat_runbook }}"
    options: "{{ dict(_lifeboat_names | zip(query('ansible.builtin.vars', *_lifeboat_names))) }}"
  vars:
    _lifeboat_names: "{{ query('ansible.builtin.varnames', '^lifeboat_(?!(report|token|s3|kubeconfig)$)') }}"
  register: _lifeboat_requested
  run_once: true
