---
# Lines that are no failure, but tell whether one is over, or who the peers were.
- id: started
  match:
    - is up and running
    - Finished building Kubernetes cluster successfully
    - Done restoring
- id: reset
  match: [cluster membership has been reset]
- id: etcd_ready
  match: [ready to serve client requests]
- id: saved
  match: ["Saving etcd snapshot to "]
- id: uploaded
  match: [S3 upload complete for]
- id: peer
  match: [added member, removed member, added remote peer]
- id: reset_run
  match: [[Running command, --cluster-reset]]
