---
# Private: a restore onto blank hosts. It is planned on the hosts as they will be with the bundle's files. Once that
# plan is confirmed they get the files, and it is planned again, under the same id, on what is really there.
- name: Find the snapshot and open its bundle
  lifeboat.kube._rebuild:
    stage: open
    request: "{{ _lifeboat_request }}"
    order: "{{ _lifeboat_orders.rebuild }}"
  when: inventory_hostname in _lifeboat_orders.rebuild.hosts or inventory_hostname == _lifeboat_orders.rebuild.reader

- name: Plan on the hosts as they will be
  ansible.builtin.import_tasks: replan.yml
  vars:
    _lifeboat_foresees: true

- name: Step 2, give the new hosts their files, behind a fence
  lifeboat.kube._rebuild:
    stage: furnish
    request: "{{ _lifeboat_request }}"
    layout: "{{ _lifeboat_layout }}"
  when: _lifeboat_decision.apply and inventory_hostname in _lifeboat_request.options.new
  register: _lifeboat_furnished
  ignore_errors: true

- name: Plan on the hosts as they are
  ansible.builtin.include_tasks: replan.yml
  when:
    - _lifeboat_decision.apply
    - _lifeboat_request.options.new | map('extract', hostvars, '_lifeboat_furnished') | select('failed') | list == []
