---
# These cost backups. They do not hold a restore up.
- id: snapshot_dir_missing
  kind: aside
  title: The snapshot folder does not exist
  match: [failed to get etcd-snapshot-dir, failed to get the snapshot dir]
  cleared_by: [saved]
  fix: Only the default folder is made for you. Create it on every server.
  command: grep -rs etcd-snapshot-dir $config $config.d
  threads: [https://github.com/k3s-io/k3s/issues/8041]

- id: snapshot_upload_failed
  kind: aside
  title: A snapshot did not reach S3
  match: [Error received during snapshot upload to S3, Error received in attempt to upload snapshot to S3]
  cleared_by: [saved]
  fix: The upload is never tried again. Take a new snapshot.
  command: $snapshot
  threads: [https://github.com/k3s-io/k3s/issues/13087]

- id: snapshot_save_failed
  kind: aside
  title: A snapshot could not be saved
  match: [Failed to take etcd snapshot, snapshot save already in progress]
  cleared_by: [saved]
  fix: Take a new snapshot. Lifeboat verifies it.
  command: $snapshot

- id: snapshot_save_timed_out
  kind: aside
  title: The snapshot command gave up waiting
  match: [[/db/snapshot, Client.Timeout exceeded], [/db/snapshot, context deadline exceeded]]
  cleared_by: [saved]
  fix: The server may have saved it all the same. Look before you try again.
  command: $product etcd-snapshot ls
  threads: [https://github.com/k3s-io/k3s/issues/9985]

- id: snapshot_list_too_large
  kind: aside
  title: The list of snapshots no longer fits its ConfigMap
  match: [[-etcd-snapshots, Too long], Snapshot ConfigMap is too large]
  fix: The files are still saved, but not all are listed. Lower the retention, or upgrade.
  command: $product etcd-snapshot ls
  threads: [https://github.com/rancher/rke2/issues/4495]
