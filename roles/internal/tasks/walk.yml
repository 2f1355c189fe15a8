---
# Private: steps 2 to 9 of a restore, a cluster reset or an undo.
- name: Walk
  ansible.builtin.include_tasks: "{{ 'delegated' if 'delegate' in _lifeboat_decision.steps else 'direct' }}.yml"

- name: Step 9, verify
  when: _lifeboat_decision.outage and not _lifeboat_agents.halted | default(false)
  ansible.builtin.include_tasks: "{{ _lifeboat_tasks }}"
  loop: [discover.yml, verify.yml]
  loop_control:
    loop_var: _lifeboat_tasks

- name: Close the journal
  lifeboat.kube._step:
    step: finish
    request: "{{ _lifeboat_request }}"
    layout: "{{ _lifeboat_layout }}"
    inputs:
      complete: "{{ not _lifeboat_decision.outage or _lifeboat_verdict.complete }}"
  when:
    - not _lifeboat_agents.halted | default(false)
    - not _lifeboat_decision.outage or _lifeboat_verdict.verified
  register: _lifeboat_finish
  ignore_errors: true
