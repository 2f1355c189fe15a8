---
# Private. The walk is one task on the controller, and its journal is in the cluster.
- name: Read the variables
  ansible.builtin.import_tasks: request.yml

- name: Plan and, once it is confirmed, walk
  lifeboat.kube._rancher:
    request: "{{ _lifeboat_request }}"
  register: _lifeboat_conclusion
  run_once: true

- name: Publish
  ansible.builtin.import_tasks: publish.yml
