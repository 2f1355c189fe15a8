---
# Private: part of walk.yml, for a walk in which Lifeboat takes every step itself.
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
