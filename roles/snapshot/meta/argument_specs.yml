---
argument_specs:
  main:
    short_description: Save and verify a snapshot on every healthy etcd member
    options:
      lifeboat_snapshot_name: { type: raw, description: "The start of each file's name. By default snapshot." }
      lifeboat_accept: { type: raw, description: "Findings that you accept, as code or code:host." }
      lifeboat_s3: { type: raw, description: "S3 settings, as the options of s3_info, over those on the hosts. False leaves S3 alone." }
      lifeboat_timeout: { type: raw, description: "Seconds that each wait may take. By default 300." }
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
      lifeboat_label: { type: raw, description: "What reports call the cluster. By default its first etcd host." }
      lifeboat_retain_count: { type: raw, description: "Keep the newest snapshots, this many." }
      lifeboat_retain_age: { type: raw, description: "Keep snapshots that are no older than this, such as 30d." }
      lifeboat_retain_daily: { type: raw, description: "Keep one snapshot for each of this many days." }
      lifeboat_retain_weekly: { type: raw, description: "Keep one snapshot for each of this many weeks." }
      lifeboat_bundle_recipients: { type: raw, description: "The age public keys that a recovery bundle is encrypted to." }
      lifeboat_metrics_dir: { type: raw, description: "The folder for Prometheus textfile metrics." }
      lifeboat_metrics_host: { type: raw, description: "The host that has that folder. By default the controller." }
