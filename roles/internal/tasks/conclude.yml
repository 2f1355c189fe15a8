---
- name: Conclude
  lifeboat.kube._conclude:
    request: "{{ _lifeboat_request }}"
    verdict: "{{ _lifeboat_verdict | default({}) }}"
  register: _lifeboat_conclusion
  run_once: true

- name: Look for the cause in the logs
  ansible.builtin.include_tasks: diagnose.yml
  when: "'needs_logs' in _lifeboat_conclusion"

- name: Publish
  ansible.builtin.import_tasks: publish.yml
