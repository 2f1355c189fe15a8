---
argument_specs:
  main:
    short_description: Plan a restore through Rancher and, once it is confirmed, carry it out
    options:
      lifeboat_kubeconfig: { type: raw, description: "A kubeconfig on the controller, or its content." }
      lifeboat_context: { type: raw, description: "The kubeconfig's context." }
      lifeboat_rancher_cluster: { type: raw, description: "The cluster in Rancher, as NAME or NAMESPACE/NAME. By default the only one." }
      lifeboat_snapshot: { type: raw, description: "latest, an ETCDSnapshot, a file's name, a path on a host, s3://BUCKET/KEY or controller:PATH." }
      lifeboat_rancher_restore_config: { type: raw, description: "What Rancher restores besides etcd: none (the default), kubernetesVersion or all." }
      lifeboat_confirm: { type: raw, description: "The id of the plan to apply. Without it, the role only plans." }
      lifeboat_removed: { type: raw, description: "Inventory hosts that leave the cluster for good." }
      lifeboat_powered_off: { type: raw, description: "Names or addresses of members that you vouch are off." }
      lifeboat_accept: { type: raw, description: "Findings that you accept, as code or code:host." }
      lifeboat_s3: { type: raw, description: "S3 settings, as the options of s3_info, over those on the hosts. False leaves S3 alone." }
      lifeboat_agent_batch: { type: raw, description: "How many kubelets restart at a time. By default 10." }
      lifeboat_timeout: { type: raw, description: "Seconds that each wait may take. By default 300." }
      lifeboat_max_unpacked_size: { type: raw, description: "The most that an archive may unpack to. By default 16G." }
      lifeboat_report_dir: { type: raw, description: "Where the controller writes the reports." }
      lifeboat_log_hours: { type: raw, description: "How many hours of each log are searched. By default 24." }
      lifeboat_log_lines: { type: raw, description: "How many lines of each log go into a support bundle. By default 5000." }
      lifeboat_support_bundle: { type: raw, description: "A file or folder on the controller, for a redacted support bundle." }
      lifeboat_state_dir: { type: path, description: "The journal's folder on each host. By default /var/lib/lifeboat." }
      lifeboat_window: { type: raw, description: "When a new plan may be applied, such as Sat 22:00-04:00 Europe/Berlin." }
      lifeboat_window_margin: { type: raw, description: "How much of the window must be left. By default 30m." }
