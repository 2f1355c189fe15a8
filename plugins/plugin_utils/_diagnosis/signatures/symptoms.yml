---
- id: rancher_plan_failed
  kind: symptom
  title: A plan from Rancher has failed on a machine
  match:
    - error applying plan -- check rancher-system-agent.service
    - operation etcd restore failed
    - failure while applying plan
    - error executing instruction
    - Maximum failure threshold exceeded for plan
  fix: The reason is in that machine's agent log. Correct it, then request the restore again.
  command: journalctl -u rancher-system-agent -n 200
  threads: [https://github.com/rancher/rancher/issues/34451]

- id: quorum_lost
  kind: symptom
  title: etcd has no quorum
  match: ["etcdserver: no leader", "serving /health false; no leader"]
  cleared_by: [started, reset, etcd_ready]
  repeats: true
  fix: Bring members back. If they are lost for good, reset the cluster, and name them in lifeboat_powered_off.
  command: $cluster_reset

- id: host_unreachable
  kind: symptom
  title: A host cannot be reached
  match: [Failed to connect to the host via ssh, Failed to set up SSH tunneling for host]
  fix: Bring it back. If it stays off, name it in lifeboat_powered_off.
  command: ansible $host -m ping
  threads: [https://github.com/kubernetes-sigs/kubespray/issues/10649]

- id: service_down
  kind: symptom
  title: A service is stopped, or does not finish starting
  fix: Its log says why, unless someone has stopped it.
  command: $log

- id: rancher_probes_failing
  kind: symptom
  title: Rancher waits for a component to become healthy
  match: [waiting for etcd restore probes, "waiting for probes: "]
  fix: The data is already restored. The reason is in the logs of that machine, or of a removed one that still runs etcd.
  command: $diagnose

- id: rancher_waiting
  kind: symptom
  title: Rancher waits for a machine to carry out its plan
  match: [[waiting to stop, " services on "], waiting for etcd restore, waiting for plan to be applied]
  fix: If this lasts, the machine or its agent is down, or the plan has failed. Rancher never says which.
  command: systemctl status rancher-system-agent
  threads: [https://github.com/rancher/rancher/issues/43658]

- id: rke_restore_failed
  kind: symptom
  title: rke has wiped the cluster, and then could not restore it
  match: [Failed to run etcd restore container]
  fix: The rest of the line is the container's own log. Restore a sound snapshot.
  command: $preflight

- id: operator_restore_failed
  kind: symptom
  title: The rancher-backup operator keeps failing to restore
  match: [error restoring CRDs, error restoring cluster-scoped resources, error restoring namespaced resources]
  fix: It tries again until its Restore is deleted. The reason is in its log.
  command: kubectl -n cattle-resources-system logs deployment/rancher-backup

- id: etcd_not_answering
  kind: symptom
  title: The server waits for an etcd that does not answer
  match: [Failed to test data store connection, Failed to test etcd connection]
  repeats: true
  fix: The reason is in etcd's own log, on RKE2 below /var/log/pods.
  command: $diagnose

- id: join_address_down
  kind: symptom
  title: The server that this node joins does not answer
  match: [failed to get CA certs]
  repeats: true
  fix: Start that server, or point this node at one that runs.
  command: grep -rsE '^\W*server"?:' $config $config.d

- id: revision_went_back
  kind: symptom
  title: A program still holds revisions from before the restore
  match: [Too large resource version, required revision is a future revision]
  repeats: true
  fix: Restart the API servers, the kubelets and whatever else watches the API.
  command: $verify
  threads: [https://github.com/kubernetes/website/pull/24911]

- id: kubelet_down
  kind: symptom
  title: A kubelet has stopped, or keeps exiting
  match: [Kubelet exited, Kubelet stopped posting node status]
  repeats: true
  bystander: true
  fix: Restart the agent. On Windows, wait until the old rke2 and kubelet processes have gone before you start it.
  command: $log
  threads: [https://github.com/rancher/rancher/issues/36748]

- id: chart_install_failing
  kind: symptom
  title: A bundled chart's install job keeps failing
  match: [[helm-install-, CrashLoopBackOff]]
  repeats: true
  fix: After a restore to an older release, remove the newer release's files from server/manifests.
  command: ls -l $data_dir/server/manifests/
  threads: [https://github.com/rancher/rancher/issues/41174]

- id: panic
  kind: symptom
  title: A program has panicked, as the kubelet may while a reset stops it
  match: [Observed a panic, "panic: runtime error"]
  bystander: true
  fix: Look at the first fatal line after it, and at the stack trace.
  command: $log
  threads: [https://github.com/rancher/rancher/issues/34451]

- id: disk_slow
  kind: aside
  title: etcd's disk is slow
  match: [slow fdatasync]
  cleared_by: []
  repeats: true
  fix: This can cost elections. Give etcd a faster disk, or one of its own.
  command: iostat -x 1 5
