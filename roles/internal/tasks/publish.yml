---
- name: Write the metrics
  lifeboat.kube._metrics:
    request: "{{ _lifeboat_request }}"
    nodes: "{{ _lifeboat_nodes }}"
    conclusion: "{{ _lifeboat_conclusion }}"
  # The action reports a name that the inventory lacks. Ansible would try to log in to it.
  delegate_to: "{{ _lifeboat_target if _lifeboat_target and _lifeboat_target in hostvars else inventory_hostname }}"
  vars:
    _lifeboat_target: "{{ _lifeboat_request.options.metrics_host }}"
  when:
    - _lifeboat_request.options.metrics_dir is truthy
    - _lifeboat_request.runbook in ('snapshot', 'audit', 'drill')
    - not _lifeboat_request.check_mode
  register: _lifeboat_measured
  run_once: true

- name: Publish
  vars:
    _lifeboat_final: "{{ _lifeboat_measured.conclusion | default(_lifeboat_conclusion) }}"
  run_once: true
  block:
    - name: Publish the outcome
      ansible.builtin.set_stats:
        data: "{{ _lifeboat_final.stats }}"
        aggregate: false

    - name: Publish the report
      ansible.builtin.set_fact:
        lifeboat_report: "{{ _lifeboat_final.report }}"

    - name: Fail the run
      ansible.builtin.fail:
        msg: "{{ _lifeboat_final.error }}"
      when: _lifeboat_final.error is not none
