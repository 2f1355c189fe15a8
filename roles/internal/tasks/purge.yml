---
# Private. The steps guard themselves, as in servers.yml.
- name: Purge
  module_defaults:
    lifeboat.kube._step:
      request: "{{ _lifeboat_request }}"
      layout: "{{ _lifeboat_layout }}"
  ignore_errors: true # noqa: ignore-errors
  block:
    - name: Lock the first server
      lifeboat.kube._step:
        step: claim

    - name: Lock the other servers
      lifeboat.kube._step:
        step: lock

    - name: Delete the set-aside data
      lifeboat.kube._step:
        step: purge

    - name: Close the journal
      lifeboat.kube._step:
        step: finish
        inputs: { complete: true }
