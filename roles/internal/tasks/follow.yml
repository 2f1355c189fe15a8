---
# Private: part of delegated.yml. It ends, as no worker is restarted twice.
- name: Steps 5 to 8, restore through Rancher or rke
  lifeboat.kube._delegate:
    request: "{{ _lifeboat_request }}"
  register: _lifeboat_followed
  run_once: true

- name: Step 8, restart the Windows workers that hold Rancher up
  lifeboat.kube._step:
    step: agents
    windows: true
  throttle: "{{ _lifeboat_request.options.agent_batch }}"
  when: inventory_hostname in _lifeboat_followed.holding | default([])

- name: Follow on
  ansible.builtin.include_tasks: follow.yml
  when: _lifeboat_followed.holding | default([]) | length > 0
