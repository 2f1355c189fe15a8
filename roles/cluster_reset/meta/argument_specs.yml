---
argument_specs:
  main:
    short_description: Plan a reset after quorum loss and, once it is confirmed, carry it out
    options:
      lifeboat_reset_from: { type: raw, description: "A plan whose set-aside data is the source, in place of today's data." }
      lifeboat_confirm: { type: raw, description: "The id of the plan to apply. Without it, the role only plans." }
      lifeboat_removed: { type: raw, description: "Inventory hosts that leave the cluster for good." }
      lifeboat_new: { type: raw, description: "Inventory hosts that are configured for the cluster, and that become members." }
      lifeboat_powered_off: { type: raw, description: "Names or addresses of members that you vouch are off." }
      lifeboat_accept: { type: raw, description: "Findings that you accept, as code or code:host." }
      lifeboat_token: { type: raw, description: "The RKE2 or K3s server token that opens the data, in place of those on the hosts." }
      lifeboat_agent_batch: { type: raw, description: "How many kubelets restart at a time. By default 10." }
      lifeboat_timeout: { type: raw, description: "Seconds that each wait may take. By default 300." }
      lifeboat_max_unpacked_size: { type: raw, description: "The most that an archive may unpack to. By default 16G." }
      lifeboat_report_dir: { type: raw, description: "Where the controller writes the reports." }
      lifeboat_log_hours: { type: raw, description: "How many hours of each log are searched. By default 24." }
      lifeboat_log_lines: { type: raw, description: "How many lines of each log go into a support bundle. By default 5000." }
      lifeboat_support_bundle: { type: raw, description: "A file or folder on the controller, for a redacted support bundle." }
      lifeboat_distribution: { type: str, description: "auto (the default), rke2, k3s, rke1, kubeadm or etcd." }
      lifeboat_state_dir: { type: path, description: "The journal's folder on each host. By default /var/lib/lifeboat." }
      lifeboat_snapshot_dir: { type: path, description: "The snapshot folder on each host. By default the distribution's own, else /var/backups/lifeboat." }
      lifeboat_config_file: { type: path, description: "RKE2's, K3s's or etcd's configuration file, if discovery does not find it." }
      lifeboat_kubernetes_dir: { type: path, description: "By default /etc/kubernetes." }
      lifeboat_admin_kubeconfig: { type: path, description: "The kubeconfig for each server's own kubectl. By default admin.conf." }
      lifeboat_etcd_service: { type: str, description: "The systemd unit of a plain etcd. By default etcd." }
      lifeboat_etcd_ca_cert: { type: path, description: "The CA of etcd's client port, in place of the discovered one." }
      lifeboat_etcd_client_cert: { type: path, description: "The client certificate for etcd, in place of the discovered one." }
      lifeboat_etcd_client_key: { type: path, description: "The path of that certificate's key." }
      lifeboat_window: { type: raw, description: "When a new plan may be applied, such as Sat 22:00-04:00 Europe/Berlin." }
      lifeboat_window_margin: { type: raw, description: "How much of the window must be left. By default 30m." }
