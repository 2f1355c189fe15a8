---
# Private: part of conclude.yml. Whatever fails in the gathering, the run is concluded.
- name: Choose the logs to read
  lifeboat.kube._log_orders:
    request: "{{ _lifeboat_request }}"
    nodes: "{{ _lifeboat_nodes }}"
    named: "{{ _lifeboat_conclusion.named }}"
  register: _lifeboat_log_orders
  run_once: true
  ignore_errors: true

- name: Read the logs
  lifeboat.kube._logs:
    request: "{{ _lifeboat_request }}"
  when: inventory_hostname in _lifeboat_log_orders.readers | default([])
  register: _lifeboat_logs
  ignore_unreachable: true
  ignore_errors: true

- name: Conclude with a diagnosis
  lifeboat.kube._conclude:
    request: "{{ _lifeboat_request }}"
    verdict: "{{ _lifeboat_verdict | default({}) }}"
    gathered: true
  register: _lifeboat_conclusion
  run_once: true
