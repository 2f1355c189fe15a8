---
- id: s3_routine
  kind: harmless
  title: The server lists its snapshots, as it always does
  cleared_by: []
  match:
    - Checking if S3 bucket
    - ["S3 bucket ", " exists"]
    - S3 client for endpoint=
    - Reconciling ETCDSnapshotFile resources
    - Reconciliation of ETCDSnapshotFile resources complete
    - Reconciling etcd snapshot data in
    - Reconciliation of snapshot data in
    - Loading snapshot metadata from s3

- id: orphaned_pod
  kind: harmless
  title: The kubelet clears up after pods that are gone
  cleared_by: []
  match: [orphaned pod]

- id: starting_up
  kind: harmless
  title: Routine complaints of a server that is starting
  match:
    - Waiting to retrieve kube-proxy configuration
    - Waiting to retrieve agent configuration
    - Waiting for other members to finish joining etcd cluster
    - Failed to get apiserver address from etcd
    - retrying of unary invoker failed
    - Image garbage collection failed once
    - unable to find data in memory cache
    - [Failed creating a mirror pod, already exists]
    - pleg has yet to be successful
    - Error removing old endpoints from kubernetes service

- id: unknown_flag_skipped
  kind: harmless
  title: The snapshot command skips the server's settings
  cleared_by: []
  match: [[Unknown flag, "found in config.yaml, skipping"]]
