---
- id: removed_node_running
  title: A node that was removed still runs etcd
  match: [rejected stream from remote peer because it was removed]
  cleared_by: []
  repeats: true
  fix: Stop etcd there, with the killall script on RKE2, or power the machine off. Lifeboat fences the hosts in lifeboat_removed.
  command: pgrep -a etcd

- id: cluster_split
  title: The members have formed more than one cluster
  fix: Each part takes writes of its own. Restore one snapshot on all of them.
  command: $restore
  threads: [https://github.com/kubernetes/kubeadm/issues/2641, https://github.com/rancher-archives/rke/issues/2424]

- id: cluster_id_mismatch
  title: A member with the data from before the restore is still running
  match: [cluster ID mismatch, "ignored streaming request; ID mismatch"]
  cleared_by: []
  repeats: true
  fix: Stop that member, move its etcd folder aside and let it join. If it has left the cluster, keep it off.
  command: $preflight
  threads: [https://github.com/k3s-io/k3s/issues/6806, https://github.com/k3s-io/k3s/issues/5334]

- id: peer_rejected
  title: A machine with certificates of another CA keeps calling etcd
  match:
    - [rejected connection, bad certificate]
    - [rejected connection, unknown authority]
    - [rejected connection, unknown certificate authority]
  cleared_by: []
  repeats: true
  fix: This is often a removed node that still runs etcd. Stop it at that address.
  command: $preflight

- id: member_removed
  title: This member was removed from the cluster
  match: [the member has been permanently removed from the cluster, tombstone file has been detected but]
  cleared_by: [started, reset, etcd_ready]
  fix: To join again, it needs an empty etcd folder and the address of a working server.
  command: $preflight

- id: member_address_changed
  title: etcd knows this member under another address
  match: [this server is not a member of the etcd cluster, this server is a not a member of the etcd cluster]
  fix: Give the host its old address back, or reset the cluster on a current release.
  command: $cluster_reset
  threads: [https://github.com/k3s-io/k3s/issues/4296]

- id: member_duplicate
  title: The cluster already has a member of this name
  match: [duplicate node name found, [has already been bootstrapped, member]]
  cleared_by: [started, reset, etcd_ready]
  fix: Remove the old member, on RKE2 and K3s by deleting its Node, and join again.
  command: $preflight

- id: members_disagree
  title: The members hold different data
  match: [found data inconsistency with peers, Detected compaction hash mismatch]
  cleared_by: [reset, etcd_ready]
  fix: Restore a snapshot on all of them. A reset without one can cause this.
  command: $verify
  threads: [https://github.com/rancher/rke2/issues/2857]

- id: walk_unfinished
  title: A Lifeboat run has not finished
  fix: Its servers may still be fenced. Finish it with this command, or run lifeboat.kube.undo.
  command: $restore

- id: kubespray_recovery_refused
  title: Kubespray's recovery has stopped at one of its own checks
  match: [[is not divisibleby 2, etcd]]
  fix: It wants an odd number of members even in a recovery. Lifeboat takes the lost ones in lifeboat_powered_off.
  command: $cluster_reset
  threads: [https://github.com/kubernetes-sigs/kubespray/issues/7198]

- id: peer_url_localhost
  kind: aside
  title: A member has etcd's default peer address, so no other can join it
  match: [[added member, "http://localhost:2380"]]
  cleared_by: []
  fix: It was restored without --initial-advertise-peer-urls. Update the member, or restore again.
  command: etcdctl member list
  threads: [https://github.com/kubernetes/kubeadm/issues/2071]
