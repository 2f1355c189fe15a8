---
- id: reset_with_server_url
  title: A server with a join address refuses to be reset
  match: [cannot perform cluster-reset while server URL is set]
  fix: Leave server out for the reset, as Lifeboat's restore does.
  command: $restore
  threads: [https://github.com/rancher/rke2/issues/3178]

- id: reset_repeated
  title: The server is told to reset again, and refuses
  match: [cluster membership was previously reset]
  fix: Remove cluster-reset from the configuration and the unit, then start the server normally.
  command: grep -rs cluster-reset $config $config.d; systemctl cat $unit | grep cluster-reset

- id: reset_flag_missing
  title: A restore path was given without --cluster-reset
  match: [--cluster-reset required with --cluster-reset-restore-path]
  fix: Remove cluster-reset-restore-path from the configuration, or give both flags.
  command: $restore

- id: force_restart_is_directory
  title: This RKE2 release has made force-restart a directory
  match: ["force-restart: is a directory"]
  fix: Remove that directory, and upgrade RKE2.
  command: rmdir $data_dir/force-restart
  threads: [https://github.com/rancher/rke2/issues/3196]

- id: containerd_not_found
  title: RKE2 does not find its own containerd
  match: [[Containerd Exited, executable file not found]]
  fix: Upgrade RKE2, or put its bin folder on the PATH of the reset.
  command: ls -l $data_dir/bin/
  threads: [https://github.com/rancher/rke2/issues/1059]

- id: runtime_image_missing
  title: RKE2 cannot get its runtime image
  match: [failed to get runtime image]
  fix: Put that release's images into the registry, or into agent/images.
  command: ls -l $data_dir/agent/images/
  threads: [https://github.com/rancher/rke2/issues/6050]

- id: etcd_permission_denied
  title: etcd may not read its own files
  match: [[permission denied, /db/etcd], [permission denied, cannot access data directory], [permission denied, failed to open database]]
  cleared_by: [started, reset, etcd_ready]
  fix: Run the reset under umask 022, and check the owner and the SELinux labels of the folders.
  command: $preflight
  threads: [https://github.com/rancher/rke2/issues/6466, https://github.com/rancher/rke2/issues/2150]

- id: etcd_data_damaged
  title: etcd's data directory is damaged
  match:
    - failed to recover v3 backend from snapshot
    - failed to find database snapshot file
    - "walpb: crc mismatch"
    - Was the raft log corrupted, truncated, or lost
  cleared_by: [started, reset, etcd_ready]
  fix: This is about today's data, not about your snapshot. Lifeboat's restore sets it aside first.
  command: $restore
  threads: [https://github.com/rancher/rke2/issues/3719]

- id: port_in_use
  title: An earlier etcd or API server is still running
  match:
    - ["2379: bind: address already in use"]
    - ["2380: bind: address already in use"]
    - ["6443: bind: address already in use"]
    - "fileutil: file already locked"
  cleared_by: [started, reset, etcd_ready]
  fix: RKE2's pods outlive its service. Run the killall script with RKE2_DATA_DIR set, which Lifeboat's fence makes needless.
  command: ss -ltnp | grep -E ':(2379|2380|6443) '
  threads: [https://github.com/rancher/rke2/issues/968]

- id: disk_full
  title: A disk is full
  match: [no space left on device]
  cleared_by: [started, reset, etcd_ready]
  repeats: true
  fix: Make room. Old data in etcd-old-* is never pruned.
  command: df -h; df -i

- id: etcd_no_space
  title: etcd has reached its quota, and refuses writes
  match: [database space exceeded]
  repeats: true
  fix: Raise quota-backend-bytes or compact and defragment, then disarm the alarm.
  command: etcdctl alarm list
  threads: [https://github.com/etcd-io/etcd/issues/14497]

- id: datastore_not_etcd
  title: This server does not use the embedded etcd
  match: [etcd datastore disabled]
  fix: Back up SQLite by copying server/db and server/token, or move to etcd with cluster-init.
  command: ls -l $data_dir/server/db/
  threads: [https://github.com/k3s-io/k3s/issues/11411]

- id: config_mismatch
  title: This server's settings differ from the cluster's
  match: [critical configuration value mismatch between servers]
  fix: Give every server the same CIDRs, DNS and encryption settings.
  command: $preflight

- id: host_unreadable
  title: The host answers, but Lifeboat cannot read it
  fix: Correct what the evidence names.
  command: $preflight
