---
# A host that fails is a finding of its own cluster, and the others go on.
# A host's task is given only the run's id: anything larger would be templated once for each host.
- name: Read the variables
  ansible.builtin.import_tasks: request.yml

- name: Discover
  ansible.builtin.import_tasks: discover.yml

- name: Sort the hosts into clusters
  lifeboat.kube._audit_fleet:
    turn: open
    run: "{{ _lifeboat_request.run }}"
    request: "{{ _lifeboat_request }}"
    nodes: "{{ _lifeboat_nodes }}"
  register: _lifeboat_audit
  run_once: true

- name: Verify the snapshots on the hosts
  lifeboat.kube._audit:
    step: local
    run: "{{ _lifeboat_audit.run }}"
  when: inventory_hostname in _lifeboat_audit.local
  ignore_unreachable: true
  ignore_errors: true # noqa: ignore-errors

- name: Verify the snapshots in the buckets
  lifeboat.kube._audit:
    step: offsite
    run: "{{ _lifeboat_audit.run }}"
  when: inventory_hostname in _lifeboat_audit.offsite
  ignore_unreachable: true
  ignore_errors: true # noqa: ignore-errors

- name: Choose each cluster's snapshot
  lifeboat.kube._audit_fleet:
    turn: plan
    run: "{{ _lifeboat_audit.run }}"
  register: _lifeboat_audit
  run_once: true

- name: Compare it with today, probe absent members and try the keys
  lifeboat.kube._audit:
    step: preflight
    run: "{{ _lifeboat_audit.run }}"
  when: inventory_hostname in _lifeboat_audit.preflight
  ignore_unreachable: true
  ignore_errors: true # noqa: ignore-errors

- name: Judge each cluster
  lifeboat.kube._audit_fleet:
    turn: close
    run: "{{ _lifeboat_audit.run }}"
  run_once: true
