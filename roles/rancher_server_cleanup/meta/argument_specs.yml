---
argument_specs:
  main:
    short_description: Plan Rancher's removal and, once it is confirmed, carry it out
    options:
      lifeboat_confirm: { type: raw, description: "The id of the plan to apply. Without it, the role only plans." }
      lifeboat_keep: { type: raw, description: "Namespaces, API groups or objects to leave alone." }
      lifeboat_export_dir: { type: raw, description: "Where objects are exported before they are migrated or deleted." }
      lifeboat_kubeconfig: { type: raw, description: "A kubeconfig on the controller, or its content." }
      lifeboat_context: { type: raw, description: "The kubeconfig's context." }
      lifeboat_accept: { type: raw, description: "Findings that you accept, as code or code:host." }
      lifeboat_timeout: { type: raw, description: "Seconds that each wait may take. By default 300." }
      lifeboat_report_dir: { type: raw, description: "Where the controller writes the reports." }
      lifeboat_rancher_namespace: { type: raw, description: "Rancher's namespace. By default cattle-system." }
      lifeboat_rancher_release: { type: raw, description: "Rancher's Helm release. By default rancher." }
      lifeboat_window: { type: raw, description: "When a new plan may be applied, such as Sat 22:00-04:00 Europe/Berlin." }
      lifeboat_window_margin: { type: raw, description: "How much of the window must be left. By default 30m." }
