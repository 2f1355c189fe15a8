---
- id: token_mismatch
  title: The token is not the one that the data was encrypted with
  match: [encrypted with different token]
  fix: Use the server token from the time of the snapshot. Rancher keeps its own in the Secret CLUSTER-rke-state.
  command: $preflight
  threads: [https://github.com/rancher/rke2/issues/2410, https://github.com/rancher/rancher/issues/42472]

- id: token_missing
  title: The server has no token, or one that it cannot read
  match:
    - please pass --token to complete the restoration
    - token is required to join a cluster
    - failed to normalize server token
  fix: Set token in the configuration, to the content of server/token on a working server.
  command: $preflight

- id: token_ca_mismatch
  title: The token is for another CA than the cluster's
  match: [token CA hash does not match]
  fix: A restore brings back the snapshot's CA. Take the token from server/token on the restored server.
  command: grep -rls token $config $config.d

- id: files_newer_than_datastore
  title: Certificates or keys on disk are newer than the restored data
  match: [newer than datastore and could cause a cluster outage]
  fix: Move the named files aside, and the server writes them again from the data.
  command: ls -lR $data_dir/server/tls $data_dir/server/cred
  threads: [https://github.com/rancher/rke2/issues/1916]

- id: node_password_rejected
  title: The node's password is not the one in the restored data
  match: [Node password rejected]
  fix: Delete this node's Secret NODE.node-password.* in kube-system, and it joins again.
  command: kubectl -n kube-system get secrets -o name | grep node-password
  threads: [https://github.com/k3s-io/k3s/issues/3435]

- id: encryption_key_missing
  title: The API server lacks the key that the Secrets were encrypted with
  match:
    - identity transformer tried to read encrypted data
    - [unable to transform key, no matching prefix found]
    - Unable to lookup path to reconcile EncryptionConfig
  cleared_by: []
  repeats: true
  fix: Put back the encryption configuration from the time of the snapshot. On K3s, restore with secrets-encryption on.
  command: $preflight
  threads: [https://github.com/k3s-io/k3s/issues/5763]

- id: certificate_expired
  title: A certificate has expired, or the clock is wrong
  match: [certificate has expired or is not yet valid]
  repeats: true
  fix: Check the clock, then renew the certificates.
  command: $preflight

- id: service_account_key_changed
  kind: symptom
  title: Pods hold tokens that another key has signed
  match: [[invalid bearer token, error in cryptographic primitive]]
  repeats: true
  fix: Put back the service account key that goes with the snapshot, or restart the pods.
  command: $preflight
  threads: [https://github.com/rancher-archives/rke/issues/1362]
