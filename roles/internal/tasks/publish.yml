---
- name: Publish the outcome
  ansible.builtin.set_stats:
    data: "{{ _lifeboat_conclusion.stats }}"
    aggregate: false
  run_once: true

- name: Publish the report
  ansible.builtin.set_fact:
    lifeboat_report: "{{ _lifeboat_conclusion.report }}"
  run_once: true

- name: Fail the run
  ansible.builtin.fail:
    msg: "{{ _lifeboat_conclusion.error }}"
  when: _lifeboat_conclusion.error is not none
  run_once: true
