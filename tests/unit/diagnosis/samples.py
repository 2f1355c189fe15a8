"""A line for each alternative of each signature, in upstream's wording, with made-up names and addresses."""

DATA = "/var/lib/rancher/rke2"
SNAPSHOTS = f"{DATA}/server/db/snapshots"
RKE = "FATA[0049] [etcd] Failed to restore etcd snapshot: "
CONTAINER = f"{RKE}Failed to run etcd restore container, exit status is: 1, container logs: "
RESTORING = '{"level":"info","msg":"restoring snapshot","path":"/opt/rke/etcd-snapshots/daily.zip"}'
REJECTED = '{"level":"warn","msg":"rejected connection","remote-addr":"192.0.2.9:51234","error":"%s"}'
CRD = 'ERRO[2026/01/02 03:04:05] Error restoring CRDs restoreCRDs: CustomResourceDefinition "a.example" is invalid: '
SAVE = 'FATA[0010] Post "https://127.0.0.1:6443/db/snapshot": '

SAMPLES = {
    "rke_name_has_zip": [
        "WARN[0000] The snapshot name [daily.zip] ends with the file extension (.zip) which is not needed",
        CONTAINER + RESTORING,
        CONTAINER + RESTORING.replace('"', '\\"'),
    ],
    "rke_snapshot_unreachable": [f"{CONTAINER}Error: open /opt/rke/etcd-snapshots/daily: no such file or directory"],
    "rke_snapshots_differ": ["FATA[0021] etcd snapshots are not consistent"],
    "rke_snapshot_not_served": [
        "FATA[0021] failed to start backup server on all etcd nodes: [exit code 1]",
        "FATA[0021] failed to prepare backup for restore",
    ],
    "rke_state_unusable": [
        "WARN[0000] [state] failed to unmarshal the state file: json: cannot unmarshal number into Go struct field",
        f"{RKE}invalid certs: expired",
    ],
    "rke_host_dropped": [
        "WARN[0010] Removing host [192.0.2.4] from node lists",
        "WARN[0090] Provisioning incomplete, host(s) [192.0.2.4] skipped because they could not be contacted",
    ],
    "s3_bucket_empty": [
        'level=fatal msg="starting kubernetes: preparing server: Bucket name cannot be empty"',
        "failed to initialize S3 client: s3 bucket name was not set",
        "failed to initialize S3 client: s3 configuration was not set",
    ],
    "s3_secret_in_restore": ["cannot use S3 config secret when restoring snapshot; configuration must be set in CLI"],
    "s3_download_failed": [
        "failed to download snapshot from S3: The specified key does not exist.",
        "FATA[0003] Failed to download etcd snapshot from s3, exit code [1]",
        'level=fatal msg="starting kubernetes: The specified key does not exist."',
        "FATA[0001] starting kubernetes: The specified key does not exist.",
    ],
    "s3_unusable": [
        "failed to test for existence of bucket backups: Access Denied.",
        "failed to initialize S3 client: bucket backups does not exist",
        "Unable to initialize S3 client: bucket: backups does not exist",
    ],
    "snapshot_corrupt": [
        "Error: snapshot missing hash but --skip-hash-check=false",
        "Error: expected sha256 [1 2 3], got [4 5 6]",
        "unexpected compressed etcd snapshot contents",
        "start managed database: zip: not a valid zip file",
    ],
    "snapshot_zip_path_doubled": [
        f"start managed database: open {SNAPSHOTS}{SNAPSHOTS}/a.zip: no such file or directory"
    ],
    "snapshot_missing": [
        f"etcd: snapshot path does not exist: {SNAPSHOTS}/a.zip",
        f"etcd: snapshot path must be a file, not a directory: {SNAPSHOTS}",
    ],
    "restored_elsewhere": [
        'info\tv3_snapshot.go:251\trestoring snapshot\t{"path": "s.db", "data-dir": "default.etcd"}'
    ],
    "data_dir_in_the_way": [
        'Error: data-dir "/var/lib/etcd" not empty or could not be read',
        'Error: data-dir "/var/lib/etcd" exists',
    ],
    "etcdctl_cannot_restore": [
        '{"cmd": "etcdctl snapshot restore s.db --name a", "stderr": "Error: unknown flag: --name"}',
        "Error: unknown flag: --name",
        "Error: unknown flag: --data-dir",
        "Error: unknown flag: --initial-cluster",
    ],
    "token_mismatch": ["bootstrap data already found and encrypted with different token"],
    "token_missing": [
        f"{DATA}/server/token does not exist, please pass --token to complete the restoration",
        "token is required to join a cluster",
        "failed to normalize server token; must be in format",
    ],
    "token_ca_mismatch": ["token CA hash does not match the Cluster CA certificate hash: 0a != 1b"],
    "files_newer_than_datastore": [f"{DATA}/server/tls/a.key newer than datastore and could cause a cluster outage."],
    "node_password_rejected": [
        "Waiting to retrieve agent configuration; server is not ready: Node password rejected, duplicate hostname"
    ],
    "encryption_key_missing": [
        "Internal error occurred: identity transformer tried to read encrypted data",
        'unable to transform key "/registry/secrets/default/a": no matching prefix found',
        'level=warning msg="Unable to lookup path to reconcile EncryptionConfig"',
    ],
    "certificate_expired": ["x509: certificate has expired or is not yet valid: current time is after"],
    "service_account_key_changed": ["[invalid bearer token, square/go-jose: error in cryptographic primitive]"],
    "reset_with_server_url": ["cannot perform cluster-reset while server URL is set - remove server"],
    "reset_repeated": ["Managed etcd cluster membership was previously reset, please remove the cluster-reset flag"],
    "reset_flag_missing": ["invalid flag use; --cluster-reset required with --cluster-reset-restore-path"],
    "force_restart_is_directory": [f"FATA[0000] open {DATA}/force-restart: is a directory"],
    "containerd_not_found": ['INFO[0005] Containerd Exited: exec: "containerd": executable file not found in $PATH'],
    "runtime_image_missing": ["failed to get runtime image registry.example/rke2-runtime:v1: not found"],
    "etcd_permission_denied": [
        f'"msg":"failed to verify flags","error":"open {DATA}/server/db/etcd/config: permission denied"',
        "cannot access data directory: open /var/lib/etcd/.touch: permission denied",
        '"msg":"failed to open database","error":"open /var/lib/etcd/member/snap/db: permission denied"',
    ],
    "etcd_data_damaged": [
        '{"level":"panic","msg":"failed to recover v3 backend from snapshot"}',
        "failed to find database snapshot file (snap: snapshot file doesn't exist)",
        "walpb: crc mismatch",
        "panic: tocommit(9) is out of range [lastIndex(4)]. Was the raft log corrupted, truncated, or lost?",
    ],
    "port_in_use": [
        *(f"listen tcp 192.0.2.1:{port}: bind: address already in use" for port in (2379, 2380, 6443)),
        "fileutil: file already locked",
    ],
    "disk_full": ["write /var/lib/etcd/member/wal/0.tmp: no space left on device"],
    "etcd_no_space": ["etcdserver: mvcc: database space exceeded"],
    "datastore_not_etcd": ["FATA[0000] etcd datastore disabled"],
    "config_mismatch": ["critical configuration value mismatch between servers"],
    "removed_node_running": ['{"level":"warn","msg":"rejected stream from remote peer because it was removed"}'],
    "cluster_id_mismatch": [
        '{"level":"warn","msg":"request cluster ID mismatch"}',
        '{"level":"warn","msg":"ignored streaming request; ID mismatch"}',
    ],
    "peer_rejected": [
        REJECTED % "remote error: tls: bad certificate",
        REJECTED % "x509: certificate signed by unknown authority",
        REJECTED % "remote error: tls: unknown certificate authority",
    ],
    "member_removed": [
        "the member has been permanently removed from the cluster",
        "tombstone file has been detected but --server is empty",
    ],
    "member_address_changed": [
        "Failed to test etcd connection: this server is not a member of the etcd cluster. Found [a], expect: b",
        "Failed to test data store connection: this server is a not a member of the etcd cluster. Found [a]",
    ],
    "member_duplicate": [
        "duplicate node name found, please use a unique name",
        "member 0a has already been bootstrapped",
    ],
    "members_disagree": ["0a found data inconsistency with peers", "Detected compaction hash mismatch"],
    "kubespray_recovery_refused": ['"assertion": "groups.etcd|length is not divisibleby 2",'],
    "peer_url_localhost": ['"msg":"added member","added-peer-peer-urls":["http://localhost:2380"]'],
    "rancher_agent_down": ['level=fatal msg="error while connecting to Kubernetes cluster: connection refused"'],
    "rancher_snapshot_machine_gone": [
        "unable to designate machine as owner reference a on snapshot b/c did not exist",
        "init node with machine ID 0a was not found during designation",
        "no init node existed and no corresponding etcd snapshot CR found",
    ],
    "rancher_snapshot_metadata": [
        "Unable to find and decode snapshot ClusterSpec for snapshot",
        "reading snapshot metadata into ClusterSpec: JSON unmarshal failed",
        '"provisioning-cluster-spec" key not found or empty in snapshot metadata',
    ],
    "rancher_snapshot_too_old": [
        "unable to restore etcd snapshot -- recorded Kubernetes version on snapshot was <= v1.25.0"
    ],
    "rancher_role_missing": [
        "waiting for at least one control plane, etcd, and worker node to be registered",
        "the etcd plane has been entirely replaced. Restoration from etcd snapshot is required.",
    ],
    "rancher_paused": ["CAPI cluster or RKEControlPlane is paused"],
    "crd_stored_version": [
        f'{CRD}status.storedVersions[1]: Invalid value: "v2": must appear in spec.versions',
        f'{CRD}status.storedVersions[1]: Invalid value: "v2": missing from spec.versions',
    ],
    "crd_objects_unreadable": ["request to convert CR from an invalid group/version: a.example/v2"],
    "archive_crd_invalid": [
        f"{CRD}spec.preserveUnknownFields: Invalid value: true",
        f"{CRD}spec.versions[0].schema.openAPIV3Schema: Required value: schemas are required",
    ],
    "archive_key_wrong": ["error decrypting encrypted resource [secrets]: no matching prefix found"],
    "archive_missing": ["failed to download s3 backup: no backup files found with prefix [a] in bucket [b]"],
    "webhook_down": ['Internal error occurred: failed calling webhook "rancher.cattle.io.namespaces"'],
    "operator_prune_failed": [
        "error pruning during restore: conflict",
        "Error pruning resources: conflict",
        "Error scaling up apps/v1/deployments/rancher, edit it to scale back to 3",
    ],
    "snapshot_dir_missing": [
        "failed to get etcd-snapshot-dir: stat /data/missing: no such file or directory",
        "failed to get the snapshot dir: stat /data/missing: no such file or directory",
    ],
    "snapshot_upload_failed": [
        "Error received during snapshot upload to S3: timeout",
        "Error received in attempt to upload snapshot to S3: timeout",
    ],
    "snapshot_save_failed": ["Failed to take etcd snapshot: EOF", "snapshot save already in progress"],
    "snapshot_save_timed_out": [
        f"{SAVE}(Client.Timeout exceeded while awaiting headers)",
        f"{SAVE}context deadline exceeded",
    ],
    "snapshot_list_too_large": [
        'ConfigMap "rke2-etcd-snapshots" is invalid: []: Too long: must have at most 1048576 bytes',
        "Snapshot ConfigMap is too large, attempting to elide 1 of 9 entries to reduce size",
    ],
    "rancher_plan_failed": [
        "Error applying plan -- check rancher-system-agent.service logs on node for more information",
        "operation etcd restore failed",
        "configuring etcd node(s) a: failure while applying plan",
        'level=error msg="error executing instruction 1: exit status 1"',
        "[K8s] Maximum failure threshold exceeded for plan with checksum value of 0a",
    ],
    "quorum_lost": ["etcdserver: no leader", "serving /health false; no leader"],
    "host_unreachable": [
        "Failed to connect to the host via ssh: ssh: connect to host 192.0.2.4 port 22: Operation timed out",
        "WARN[0010] Failed to set up SSH tunneling for host [192.0.2.4]: timeout",
    ],
    "rancher_probes_failing": [
        "waiting for etcd restore probes",
        "configuring etcd node(s) a: waiting for probes: etcd",
    ],
    "rancher_waiting": [
        "waiting to stop rke2 services on node [a]",
        "waiting for etcd restore",
        "configuring etcd node(s) a: waiting for plan to be applied",
    ],
    "rke_restore_failed": [CONTAINER],
    "operator_restore_failed": [
        f"error restoring {what}, check logs for exact error"
        for what in ("CRDs", "cluster-scoped resources", "namespaced resources")
    ],
    "etcd_not_answering": [
        f"Failed to test {what} connection: context deadline exceeded" for what in ("data store", "etcd")
    ],
    "join_address_down": ['failed to get CA certs: Get "https://127.0.0.1:6444/cacerts": EOF'],
    "revision_went_back": [
        "Timeout: Too large resource version: 200, current: 100",
        "etcdserver: mvcc: required revision is a future revision",
    ],
    "kubelet_down": ['level=error msg="Kubelet exited: exit status 1"', "Kubelet stopped posting node status."],
    "chart_install_failing": ["kube-system  helm-install-rke2-snapshot-controller-x7  0/1  CrashLoopBackOff  5"],
    "panic": [
        "E0102 03:04:05.000006 77 runtime.go:78] Observed a panic: nil",
        "panic: runtime error: invalid memory address",
    ],
    "disk_slow": ['{"level":"warn","msg":"slow fdatasync","took":"2s"}'],
    "s3_routine": [
        "Checking if S3 bucket backups exists",
        "S3 bucket backups exists",
        'Reusing cached S3 client for endpoint="https://s3.example" bucket="backups"',
        "Reconciling ETCDSnapshotFile resources",
        "Reconciliation of ETCDSnapshotFile resources complete",
        "Reconciling etcd snapshot data in rke2-etcd-snapshots ConfigMap",
        "Reconciliation of snapshot data in rke2-etcd-snapshots ConfigMap complete",
        "Loading snapshot metadata from s3://backups/.metadata/a",
    ],
    "orphaned_pod": ['err="orphaned pod \\"0a\\" found, but failed to rmdir() volume: directory not empty"'],
    "starting_up": [
        "Waiting to retrieve kube-proxy configuration; server is not ready: 500 Internal Server Error",
        "Waiting to retrieve agent configuration; server is not ready: 503 Service Unavailable",
        "Waiting for other members to finish joining etcd cluster: too many learner members",
        "Failed to get apiserver address from etcd: context deadline exceeded",
        '{"level":"warn","msg":"retrying of unary invoker failed"}',
        "Image garbage collection failed once. Stats initialization may not have completed yet",
        "Failed to get the info of the filesystem: unable to find data in memory cache.",
        '"Failed creating a mirror pod" err="pods etcd-node1 already exists"',
        '"Skipping pod synchronization" err="PLEG is not healthy: pleg has yet to be successful"',
        "Error removing old endpoints from kubernetes service: no API server IP addresses were listed in storage",
    ],
    "unknown_flag_skipped": ["WARN[0000] Unknown flag --node-label found in config.yaml, skipping"],
}
