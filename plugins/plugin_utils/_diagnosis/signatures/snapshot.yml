---
- id: s3_bucket_empty
  title: S3 is switched on, but no bucket is named
  match: [Bucket name cannot be empty, s3 bucket name was not set, s3 configuration was not set]
  fix: Even a local snapshot is then sought in S3. Name the bucket or turn etcd-s3 off, in Rancher if it manages the cluster.
  command: grep -rsE 'etcd-s3(-bucket)?"?:' $config $config.d
  threads: [https://github.com/rancher/rancher/issues/34451]

- id: s3_secret_in_restore
  title: The S3 settings are in a Secret, which a restore cannot read
  match: [cannot use S3 config secret when restoring snapshot]
  fix: Give the settings as lifeboat_s3, or restore a local copy.
  command: $preflight

- id: s3_download_failed
  title: The snapshot could not be fetched from S3
  match:
    - failed to download snapshot from S3
    - Failed to download etcd snapshot from s3
    - [level=fatal, The specified key does not exist]
    - ["FATA[", The specified key does not exist]
  fix: With etcd-s3 on, even a local path is taken for an object's name. Check the name and the folder, or turn S3 off.
  command: $preflight
  threads: [https://github.com/rancher/rke2/issues/6281, https://github.com/rancher/rancher/issues/42251]

- id: s3_unusable
  title: The S3 bucket is missing, or cannot be reached
  match:
    - failed to test for existence of bucket
    - [failed to initialize S3 client, does not exist]
    - ["bucket: ", " does not exist"]
  cleared_by: [started, reset, uploaded]
  fix: Check the endpoint, the bucket, the keys and the CA.
  command: $preflight

- id: snapshot_corrupt
  title: The snapshot is cut short, damaged or no snapshot
  match:
    - snapshot missing hash but --skip-hash-check=false
    - ["expected sha256 ", ", got "]
    - unexpected compressed etcd snapshot contents
    - "zip: not a valid zip file"
  fix: Choose another one. RKE2 and K3s have already moved the old data to server/db/etcd-old-*, so keep that.
  command: $preflight
  threads: [https://github.com/k3s-io/k3s/issues/8824]

- id: snapshot_zip_path_doubled
  title: This release cannot restore a compressed snapshot
  match: [[/snapshots/, ".zip: no such file or directory", "open /"]]
  fix: It puts the snapshot folder before the path. Unzip the file first, as Lifeboat's restore does.
  command: $restore
  threads: [https://github.com/k3s-io/k3s/issues/14526]

- id: snapshot_missing
  title: The snapshot is not at the path that was given
  match: [snapshot path does not exist, snapshot path must be a file]
  fix: Give an absolute path on this host. Old releases with etcd-disable-snapshots also skip the download from S3.
  command: $preflight
  threads: [https://github.com/k3s-io/k3s/issues/8031]

- id: restored_elsewhere
  title: The snapshot was restored into default.etcd, which etcd does not use
  match: [[restoring snapshot, default.etcd]]
  fix: Without --data-dir, a restore writes below the working directory, and the cluster stays as it was.
  command: $restore
  threads:
    - https://github.com/etcd-io/etcd/issues/13763
    - https://sukantamaikap.com/posts/2023-12-12---etcd-backup-and-restore/etcd-backup-and-restore

- id: data_dir_in_the_way
  title: The restore tool refuses a data directory that is in use
  match: [[data-dir, not empty or could not be read], ["Error: data-dir ", " exists"]]
  cleared_by: [started, etcd_ready]
  fix: A mount point is never empty. Lifeboat's restore works inside it.
  command: $restore
  threads: [https://github.com/etcd-io/etcd/issues/11618]

- id: etcdctl_cannot_restore
  title: etcdctl 3.6 no longer restores snapshots
  match: ["Error: unknown flag: --name", "Error: unknown flag: --data-dir", "Error: unknown flag: --initial-"]
  fix: Use etcdutl.
  command: $restore
  threads: [https://github.com/easzlab/kubeasz/issues/1516]
