---
- name: Read the variables
  lifeboat.kube._request:
    runbook: "{{ _lifeboat_runbook }}"
    options: "{{ dict(_lifeboat_names | zip(query('ansible.builtin.vars', *_lifeboat_names))) }}"
  vars:
    _lifeboat_names: "{{ query('ansible.builtin.varnames', '^lifeboat_(?!(report|summary|token|s3|kubeconfig|bundle_identity)$)') }}"
  register: _lifeboat_requested
  run_once: true
