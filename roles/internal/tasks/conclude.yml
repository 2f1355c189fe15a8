---
- name: Conclude
  lifeboat.kube._conclude:
    request: "{{ _lifeboat_request }}"
    verdict: "{{ _lifeboat_verdict | default({}) }}"
  register: _lifeboat_conclusion
  run_once: true

- name: Publish
  ansible.builtin.import_tasks: publish.yml
