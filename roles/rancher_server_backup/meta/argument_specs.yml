---
argument_specs:
  main:
    short_description: Back Rancher up, and verify the archive
    options:
      lifeboat_snapshot_name: { type: raw, description: "The start of the name of the Backup." }
      lifeboat_backup_storage: { type: raw, description: "The operator's storageLocation.s3, in place of its default." }
      lifeboat_backup_encryption_secret: { type: raw, description: "The Secret with the encryption configuration." }
      lifeboat_backup_resource_set: { type: raw, description: "The ResourceSet to back up." }
      lifeboat_s3: { type: raw, description: "Options of s3_info, for the controller's own way to the bucket." }
      lifeboat_max_unpacked_size: { type: raw, description: "The most that an archive may unpack to. By default 16G." }
      lifeboat_kubeconfig: { type: raw, description: "A kubeconfig on the controller, or its content." }
      lifeboat_context: { type: raw, description: "The kubeconfig's context." }
      lifeboat_accept: { type: raw, description: "Findings that you accept, as code or code:host." }
      lifeboat_timeout: { type: raw, description: "Seconds that each wait may take. By default 300." }
      lifeboat_report_dir: { type: raw, description: "Where the controller writes the reports." }
      lifeboat_rancher_namespace: { type: raw, description: "Rancher's namespace. By default cattle-system." }
      lifeboat_rancher_release: { type: raw, description: "Rancher's Helm release. By default rancher." }
