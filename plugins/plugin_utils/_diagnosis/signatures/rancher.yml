---
- id: rancher_manual_reset
  title: The cluster was reset by hand, and Rancher does not know
  fix: >-
    Rancher still waits for its own plan, and its agent replays that at each start. Save a snapshot of today's data,
    then restore it through Rancher.
  command: $rancher_cluster_restore
  threads: [https://github.com/rancher/rke2/issues/10289]

- id: rancher_agent_down
  title: Rancher's agent does not run, or cannot reach Rancher
  match: [error while connecting to Kubernetes cluster]
  cleared_by: []
  repeats: true
  fix: Rancher waits for it without end. Start it, but mind that it runs its last plan again, a shutdown included.
  command: systemctl status rancher-system-agent
  threads: [https://github.com/rancher/rancher/issues/43658]

- id: rancher_snapshot_machine_gone
  title: Rancher finds no machine that holds the snapshot
  match: [unable to designate machine, was not found during designation, no corresponding etcd snapshot CR found]
  fix: A local snapshot goes with its machine. Choose one in S3, or on a machine that still exists.
  command: kubectl -n $namespace get etcdsnapshots.rke.cattle.io
  threads: [https://github.com/rancher/rancher/issues/43243]

- id: rancher_snapshot_metadata
  title: Rancher cannot read the cluster's settings from the snapshot's record
  match:
    - unable to find and decode snapshot ClusterSpec
    - reading snapshot metadata into ClusterSpec
    - key not found or empty in snapshot metadata
  fix: Restore etcd alone, with restoreRKEConfig set to none.
  command: $rancher_cluster_restore
  threads: [https://github.com/rancher/rancher/issues/43222]

- id: rancher_snapshot_too_old
  title: Rancher refuses a snapshot from before Kubernetes 1.25
  match: [recorded Kubernetes version on snapshot was]
  fix: Restore the Kubernetes version too, or choose a later snapshot.
  command: kubectl -n $namespace get etcdsnapshots.rke.cattle.io

- id: rancher_role_missing
  title: Rancher lacks a machine for one of the roles
  match: ["waiting for at least one control plane, etcd, and worker node", Restoration from etcd snapshot is required]
  fix: Register a machine for each role. If every etcd machine is new, restore a snapshot.
  command: kubectl -n $namespace get machines.cluster.x-k8s.io

- id: rancher_paused
  title: The cluster was left paused in Rancher
  match: [CAPI cluster or RKEControlPlane is paused]
  fix: A restore that finishes lifts the pause. Lift it by hand only if no restore is requested any more.
  command: kubectl -n $namespace get clusters.cluster.x-k8s.io $name -o yaml
  threads: [https://github.com/rancher/rancher/issues/43735]
