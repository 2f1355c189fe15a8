---
- id: rke_name_has_zip
  title: rke was given the snapshot's name with .zip
  match:
    - ends with the file extension (.zip) which is not needed
    - [/opt/rke/etcd-snapshots/, restoring snapshot, '.zip"']
    - [/opt/rke/etcd-snapshots/, restoring snapshot, '.zip\']
  fix: Give the name without .zip and without a path.
  command: $restore
  threads: [https://github.com/rancher-archives/rke/issues/2408]

- id: rke_snapshot_unreachable
  title: rke's restore container cannot see the snapshot
  match: [[/opt/rke/etcd-snapshots/, no such file or directory]]
  fix: If the file is there, its folder is a symlink that leads out of /opt/rke. Replace the link with a bind mount.
  command: namei -l /opt/rke/etcd-snapshots/
  threads: [https://github.com/rancher-archives/rke/issues/1280]

- id: rke_snapshots_differ
  title: rke could not read the same snapshot on every etcd host
  match: [etcd snapshots are not consistent]
  fix: >-
    Look for a symlinked folder, a wrong name or a leftover etcd-checksum-checker container. rke may have left etcd stopped.
  command: $preflight
  threads: [https://github.com/rancher/rancher/issues/25410, https://github.com/rancher-archives/rke/issues/2968]

- id: rke_snapshot_not_served
  title: No etcd host could unpack the snapshot for the others
  match: [failed to start backup server on all etcd nodes, failed to prepare backup for restore]
  fix: Check the name. A zip that was renamed cannot be restored.
  command: $preflight

- id: rke_state_unusable
  title: rke cannot use the state file, or its certificates
  match: [failed to unmarshal the state file, "Failed to restore etcd snapshot: invalid certs"]
  fix: Put back the .rkestate from the time of the snapshot. Without one, rke would make a new CA.
  command: $preflight
  threads: [https://github.com/rancher-archives/rke/issues/1362]

- id: rke_host_dropped
  title: rke went on without a host that it could not reach
  match: [[from node lists, Removing host], Provisioning incomplete]
  cleared_by: []
  fix: That host keeps its old etcd data, and may form a second cluster. Bring it back or power it off, then restore again.
  command: $preflight
  threads: [https://github.com/rancher-archives/rke/issues/2424]
