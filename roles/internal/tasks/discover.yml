---
# A host that cannot be reached stays in the play: its absence is evidence.
- name: Discover the hosts
  lifeboat.kube.node_info:
    distribution: "{{ lifeboat_distribution | default(omit, true) }}"
    config_file: "{{ lifeboat_config_file | default(omit, true) }}"
    kubernetes_dir: "{{ lifeboat_kubernetes_dir | default(omit, true) }}"
    admin_kubeconfig: "{{ lifeboat_admin_kubeconfig | default(omit, true) }}"
    etcd_service: "{{ lifeboat_etcd_service | default(omit, true) }}"
    etcd_ca_cert: "{{ lifeboat_etcd_ca_cert | default(omit, true) }}"
    etcd_client_cert: "{{ lifeboat_etcd_client_cert | default(omit, true) }}"
    etcd_client_key: "{{ lifeboat_etcd_client_key | default(omit, true) }}"
    snapshot_dir: "{{ lifeboat_snapshot_dir | default(omit, true) }}"
    state_dir: "{{ lifeboat_state_dir | default(omit, true) }}"
    snapshot: "{{ _lifeboat_request.snapshot_on_hosts | default(omit, true) }}"
  vars:
    _lifeboat_run: "{{ _lifeboat_request.run }}"
  register: _lifeboat_node
  ignore_unreachable: true
  ignore_errors: true
