---
- name: Delete the snapshots that no rule keeps
  lifeboat.kube._prune:
    request: "{{ _lifeboat_request }}"
    layout: "{{ _lifeboat_layout }}"
  when:
    - _lifeboat_request.cluster_variables | select('match', 'retain_') | list | length > 0
    - inventory_hostname in _lifeboat_decision.savers
