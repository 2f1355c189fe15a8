---
argument_specs:
  main:
    short_description: Have Rancher take a snapshot, and verify it
    options:
      lifeboat_kubeconfig: { type: raw, description: "A kubeconfig on the controller, or its content." }
      lifeboat_context: { type: raw, description: "The kubeconfig's context." }
      lifeboat_rancher_cluster: { type: raw, description: "The cluster in Rancher, as NAME or NAMESPACE/NAME. By default the only one." }
      lifeboat_accept: { type: raw, description: "Findings that you accept, as code or code:host." }
      lifeboat_s3: { type: raw, description: "S3 settings, as the options of s3_info, over those on the hosts. False leaves S3 alone." }
      lifeboat_timeout: { type: raw, description: "Seconds that each wait may take. By default 300." }
      lifeboat_report_dir: { type: raw, description: "Where the controller writes the reports." }
      lifeboat_log_hours: { type: raw, description: "How many hours of each log are searched. By default 24." }
      lifeboat_log_lines: { type: raw, description: "How many lines of each log go into a support bundle. By default 5000." }
      lifeboat_support_bundle: { type: raw, description: "A file or folder on the controller, for a redacted support bundle." }
      lifeboat_state_dir: { type: path, description: "The journal's folder on each host. By default /var/lib/lifeboat." }
