---
_lifeboat_request: "{{ _lifeboat_requested.request }}"
_lifeboat_layout: "{{ _lifeboat_node.private.layout | default({}) }}"
_lifeboat_nodes: "{{ dict(ansible_play_batch | zip(ansible_play_batch | map('extract', hostvars, '_lifeboat_node'))) }}"
