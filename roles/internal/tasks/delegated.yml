---
# Private: part of walk.yml, for a restore that Rancher or rke carries out. The steps guard themselves.
- name: Walk around the other tool
  module_defaults:
    lifeboat.kube._step:
      request: "{{ _lifeboat_request }}"
      layout: "{{ _lifeboat_layout }}"
  ignore_errors: true # noqa: ignore-errors
  block:
    - name: Prepare the servers
      when: inventory_hostname in _lifeboat_decision.walkers
      block:
        - name: Step 2, lock the first server
          lifeboat.kube._step:
            step: claim

        - name: Step 2, lock the other servers
          lifeboat.kube._step:
            step: lock

        - name: Stage
          ansible.builtin.import_tasks: stage.yml

        - name: Step 2, put the verified copy in place
          lifeboat.kube._step:
            step: place

        - name: Step 3, take a safety snapshot
          lifeboat.kube._step:
            step: safety

        - name: Step 3, copy the data and the credentials
          lifeboat.kube._step:
            step: keep

        - name: Step 4, fence the removed hosts
          lifeboat.kube._step:
            step: fence
          when: inventory_hostname in _lifeboat_decision.removed

        - name: Step 4, note that the other tool takes over
          lifeboat.kube._step:
            step: cede

    - name: Follow the restore
      ansible.builtin.import_tasks: follow.yml

    - name: Step 8, note what has been restored
      lifeboat.kube._step:
        step: adopt
      register: _lifeboat_agents
