---
- name: Save and verify a snapshot
  lifeboat.kube._save:
    request: "{{ _lifeboat_request }}"
    layout: "{{ _lifeboat_layout }}"
  when: inventory_hostname in _lifeboat_decision.savers and not _lifeboat_request.check_mode
  register: _lifeboat_saved
  ignore_errors: true
