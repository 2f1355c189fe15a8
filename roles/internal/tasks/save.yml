---
- name: Have Rancher or rke take the snapshot
  lifeboat.kube._delegate:
    request: "{{ _lifeboat_request }}"
  when: _lifeboat_decision.delegates_save and not _lifeboat_request.check_mode
  run_once: true
  register: _lifeboat_followed
  ignore_errors: true

- name: Save and verify a snapshot
  lifeboat.kube._save:
    request: "{{ _lifeboat_request }}"
    layout: "{{ _lifeboat_layout }}"
  when: inventory_hostname in _lifeboat_decision.savers and not _lifeboat_request.check_mode
  register: _lifeboat_saved
  ignore_errors: true
