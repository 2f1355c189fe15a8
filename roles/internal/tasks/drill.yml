---
- name: Read the variables
  ansible.builtin.import_tasks: request.yml

- name: Discover
  ansible.builtin.import_tasks: discover.yml

- name: Choose each cluster's snapshot
  lifeboat.kube._drill_plan:
    step: begin
    request: "{{ _lifeboat_request }}"
    nodes: "{{ _lifeboat_nodes }}"
  register: _lifeboat_drills_begun
  run_once: true

- name: Read the snapshot, and look for etcd and an API server
  lifeboat.kube._drill:
    step: survey
    request: "{{ _lifeboat_request }}"
    layout: "{{ _lifeboat_layout }}"
  when: inventory_hostname in _lifeboat_drills_begun.surveyors

- name: Choose where each drill runs
  lifeboat.kube._drill_plan:
    step: assign
    request: "{{ _lifeboat_request }}"
    nodes: "{{ _lifeboat_nodes }}"
  register: _lifeboat_drills
  run_once: true

- name: Fetch the snapshot
  lifeboat.kube._drill:
    step: send
    request: "{{ _lifeboat_request }}"
    layout: "{{ _lifeboat_layout }}"
  when: inventory_hostname in _lifeboat_drills.senders

- name: Restore it into a throw-away etcd, and check it
  lifeboat.kube._drill:
    step: run
    request: "{{ _lifeboat_request }}"
    layout: "{{ _lifeboat_layout }}"
  when: inventory_hostname in _lifeboat_drills.drillers

- name: Keep the record
  lifeboat.kube._drill:
    step: close
    request: "{{ _lifeboat_request }}"
    layout: "{{ _lifeboat_layout }}"
  when: inventory_hostname in _lifeboat_drills.closers
