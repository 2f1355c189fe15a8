---
- id: crd_stored_version
  title: A CRD in the backup lacks a version that the cluster has stored
  match: [[storedVersions, must appear in spec.versions], [storedVersions, missing from spec.versions]]
  fix: The objects must be migrated first, which Lifeboat's rollback does. Patching the status is not enough.
  command: $rancher_server_rollback
  threads: [https://github.com/rancher/rancher/issues/36803]

- id: crd_objects_unreadable
  title: Objects are stored in a version that their CRD no longer has
  match: [request to convert CR from an invalid group/version]
  cleared_by: []
  repeats: true
  fix: Put that version back into the CRD, then migrate the objects with lifeboat.kube.crd_migrate.
  command: $rancher_server_rollback

- id: archive_crd_invalid
  title: The API server rejects a CRD in the backup
  match: [["spec.preserveUnknownFields: Invalid value", is invalid], [schemas are required, is invalid]]
  fix: Upgrade the rancher-backup operator, which converts such CRDs.
  command: helm list -n cattle-resources-system
  threads: [https://github.com/rancher/backup-restore-operator/issues/200]

- id: archive_key_wrong
  title: The backup was encrypted with another key
  match: [error decrypting encrypted resource]
  fix: Name the Secret with the backup's own encryption configuration in lifeboat_backup_encryption_secret.
  command: kubectl -n cattle-resources-system get secrets

- id: archive_missing
  title: The operator does not find the backup
  match: [no backup files found]
  fix: Check the file's name and the folder.
  command: kubectl get backups.resources.cattle.io

- id: webhook_down
  title: A webhook that does not answer blocks writes
  match: [failed calling webhook]
  repeats: true
  fix: Bring its pod back, or delete its configuration if its owner makes that again.
  command: kubectl get validatingwebhookconfigurations,mutatingwebhookconfigurations
  threads: [https://github.com/rancher/rancher/issues/48417]

- id: operator_prune_failed
  title: The operator has failed while pruning, and may leave Rancher scaled down
  match: [error pruning during restore, Error pruning resources, [Error scaling up, edit it to scale back]]
  fix: Correct the object that it names, and check Rancher's replicas afterwards.
  command: kubectl -n cattle-system get deployment rancher
  threads: [https://github.com/rancher/backup-restore-operator/issues/7]
