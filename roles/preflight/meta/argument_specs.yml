---
argument_specs:
  main:
    short_description: List everything that would stop a restore, and change nothing
    options:
      lifeboat_snapshot: { type: raw, description: "latest (the default), a name, an absolute path on any host, s3://BUCKET/KEY or controller:PATH." }
      lifeboat_removed: { type: raw, description: "Inventory hosts that leave the cluster for good." }
      lifeboat_new: { type: raw, description: "Inventory hosts that are configured for the cluster, and that become members." }
      lifeboat_powered_off: { type: raw, description: "Names or addresses of members that you vouch are off." }
      lifeboat_accept: { type: raw, description: "Findings that you accept, as code or code:host." }
      lifeboat_token: { type: raw, description: "The RKE2 or K3s server token that opens the data, in place of those on the hosts." }
      lifeboat_s3: { type: raw, description: "S3 settings, as the options of s3_info, over those on the hosts. False leaves S3 alone." }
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
      lifeboat_rke_config: { type: raw, description: "RKE1's cluster.yml on the controller, with its .rkestate beside it." }
      lifeboat_rke_binary: { type: raw, description: "The rke program on the controller. By default the one on the PATH." }
      lifeboat_rke_bind_mount: { type: raw, description: "Replace a link that breaks RKE1's restore with a bind mount, as part of the plan." }
      lifeboat_bundle: { type: raw, description: "The recovery bundle for blank hosts. By default the one beside the snapshot." }
      lifeboat_bundle_identity: { type: raw, description: "The age private key that opens the bundle, or its file on the controller." }
      lifeboat_replaces: { type: raw, description: "Which old server each blank host replaces, as NEW=OLD or NEW=OLD@ADDRESS." }
