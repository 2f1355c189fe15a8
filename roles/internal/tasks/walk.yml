---
# Private: steps 2 to 9 of a restore, a cluster reset or an undo.
- name: Walk the servers
  ansible.builtin.include_tasks: servers.yml
  when: inventory_hostname in _lifeboat_decision.walkers

- name: Step 8, restart the kubelets
  lifeboat.kube._step:
    step: agents
    windows: false
    request: "{{ _lifeboat_request }}"
    layout: "{{ _lifeboat_layout }}"
  throttle: "{{ _lifeboat_request.options.agent_batch }}"
  register: _lifeboat_agents
  ignore_errors: true

- name: Step 8, restart the Windows agents
  lifeboat.kube._step:
    step: agents
    windows: true
    request: "{{ _lifeboat_request }}"
    layout: "{{ _lifeboat_layout }}"
  throttle: "{{ _lifeboat_request.options.agent_batch }}"
  when: inventory_hostname in _lifeboat_decision.windows
  register: _lifeboat_windows_agents
  ignore_errors: true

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
