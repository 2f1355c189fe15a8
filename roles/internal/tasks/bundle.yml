---
- name: Store recovery bundles
  ansible.builtin.include_tasks: seal.yml
  when: "'bundle_recipients' in _lifeboat_request.cluster_variables"
