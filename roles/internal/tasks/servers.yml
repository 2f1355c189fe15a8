---
# Private. A failure does not take a host out of the play: every later step skips itself, and the conclusion fails
# the run. Each step also checks the host's journal and the other servers' receipts for itself.
- name: Walk the servers
  module_defaults:
    lifeboat.kube._step:
      request: "{{ _lifeboat_request }}"
      layout: "{{ _lifeboat_layout }}"
  ignore_errors: true # noqa: ignore-errors
  block:
    - name: Step 2, lock the first server
      lifeboat.kube._step:
        step: claim

    - name: Step 2, lock the other servers
      lifeboat.kube._step:
        step: lock

    - name: Prepare
      ansible.builtin.include_tasks: "{{ 'equip' if 'equip' in _lifeboat_decision.steps else 'stage' }}.yml"

    - name: Step 3, take a safety snapshot
      lifeboat.kube._step:
        step: safety

    - name: Step 4, fence
      lifeboat.kube._step:
        step: fence

    - name: Find the source of a cluster reset
      ansible.builtin.include_tasks: elect.yml
      when: "'elect' in _lifeboat_decision.steps"

    - name: Step 5, set the old data aside
      lifeboat.kube._step:
        step: set_aside

    - name: Step 6, restore
      lifeboat.kube._step:
        step: restore

    - name: Step 7, start etcd
      lifeboat.kube._step:
        step: rejoin

    - name: Step 7, wait for a quorum
      lifeboat.kube._step:
        step: quorum

    - name: Join the other servers
      ansible.builtin.include_tasks: join.yml
      when: "'join' in _lifeboat_decision.steps"

    - name: Step 7, start the control plane
      lifeboat.kube._step:
        step: unfence

    - name: Step 7, delete the Nodes that the plan lists
      lifeboat.kube._step:
        step: prune
      when: "'prune' in _lifeboat_decision.steps"
