---
# Private: part of bundle.yml. A failure goes on the board, and the conclusion fails the run.
- name: Check the bundle's recipients
  lifeboat.kube._bundle:
    stage: begin
    request: "{{ _lifeboat_request }}"
    nodes: "{{ _lifeboat_nodes }}"
  register: _lifeboat_bundling
  run_once: true
  no_log: true

- name: Read the servers' settings and keys
  lifeboat.kube._bundle:
    stage: gather
    request: "{{ _lifeboat_request }}"
    layout: "{{ _lifeboat_layout }}"
  when: inventory_hostname in _lifeboat_bundling.clusters

- name: Encrypt and store the bundle
  lifeboat.kube._bundle:
    stage: store
    request: "{{ _lifeboat_request }}"
  when: inventory_hostname in _lifeboat_bundling.savers
