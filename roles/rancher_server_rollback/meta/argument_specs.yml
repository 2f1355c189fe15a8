---
argument_specs:
  main:
    short_description: Plan Rancher's rollback and, once it is confirmed, carry it out
    options:
      lifeboat_backup: { type: raw, description: "latest (the default), a Backup, a file name, s3://BUCKET/KEY or controller:PATH." }
      lifeboat_confirm: { type: raw, description: "The id of the plan to apply. Without it, the role only plans." }
      lifeboat_helm_revision: { type: raw, description: "The Helm revision to go back to." }
      lifeboat_helm_chart: { type: raw, description: "Rancher's chart, to install on a fresh cluster." }
      lifeboat_helm_values: { type: raw, description: "A values file for that chart." }
      lifeboat_export_dir: { type: raw, description: "Where objects are exported before they are migrated or deleted." }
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
      lifeboat_window: { type: raw, description: "When a new plan may be applied, such as Sat 22:00-04:00 Europe/Berlin." }
      lifeboat_window_margin: { type: raw, description: "How much of the window must be left. By default 30m." }
