"""The flags of each command."""

from __future__ import annotations

from dataclasses import dataclass

from .gates import Release


@dataclass(frozen=True)
class Flag:
    name: str
    kind: type = str  # or bool, or list
    default: str = ""
    aliases: tuple[str, ...] = ()
    env: str = ""


S3_DEFAULTS = {
    "endpoint": "s3.amazonaws.com",
    "region": "us-east-1",
    "timeout": "5m",
    **dict.fromkeys(("bucket", "folder", "access-key", "secret-key", "session-token", "endpoint-ca", "proxy"), ""),
    **dict.fromkeys(("config-secret", "bucket-lookup-type", "insecure", "skip-ssl-verify"), ""),
}
_S3_ENV = {
    "access-key": "AWS_ACCESS_KEY_ID",
    "secret-key": "AWS_SECRET_ACCESS_KEY",
    "session-token": "AWS_SESSION_TOKEN",
}


def of(command: str, release: Release) -> list[Flag]:
    prefix = release.product.upper()
    local = f"https://127.0.0.1:{release.supervisor_port}"
    common = [
        Flag("config", aliases=("c",)),
        Flag("debug", bool),
        Flag("log", aliases=("l",)),
        Flag("data-dir", default=f"/var/lib/rancher/{release.product}", aliases=("d",), env=f"{prefix}_DATA_DIR"),
    ]
    node_name = Flag("node-name", env=f"{prefix}_NODE_NAME")
    token = Flag("token", aliases=("t",), env=f"{prefix}_TOKEN")
    if command == "etcd-snapshot":
        return [
            *common,
            node_name,
            *_s3(release, short=True),
            Flag("name", default="on-demand"),
            Flag("etcd-snapshot-dir", aliases=("dir",)),
            Flag("etcd-snapshot-compress", bool, aliases=("snapshot-compress",)),
            Flag("etcd-snapshot-retention", default="5", aliases=("snapshot-retention",)),
            Flag("etcd-server", default=local, aliases=("s",)),
            Flag("etcd-token", aliases=("t",)),
            Flag("output", aliases=("o",)),
        ]
    if command in ("token", "certificate"):
        server = Flag("server", default=local, aliases=("s",), env=f"{prefix}_URL")
        return [*common, server, token, Flag("new-token"), Flag("path"), Flag("force", bool)]
    agent = [
        *common,
        node_name,
        token,
        Flag("token-file", env=f"{prefix}_TOKEN_FILE"),
        Flag("server", aliases=("s",), env=f"{prefix}_URL"),
        Flag("node-ip", list, aliases=("i",)),
        *([Flag("profile", env="RKE2_CIS_PROFILE")] if release.is_rke2 else []),
        # Accepted, and without effect.
        *(Flag(name, list) for name in ("node-label", "node-taint", "node-external-ip", "kubelet-arg")),
        *(Flag(name, bool) for name in ("selinux", "protect-kernel-defaults")),
    ]
    if command == "agent":
        return agent
    return [
        *agent,
        *_s3(release, short=False),
        *([Flag("cni", list)] if release.is_rke2 else [Flag("cluster-init", bool, env="K3S_CLUSTER_INIT")]),
        Flag("agent-token", env=f"{prefix}_AGENT_TOKEN"),
        Flag("agent-token-file", env=f"{prefix}_AGENT_TOKEN_FILE"),
        Flag("cluster-reset", bool, env=f"{prefix}_CLUSTER_RESET"),
        Flag("cluster-reset-restore-path"),
        Flag("datastore-endpoint", env=f"{prefix}_DATASTORE_ENDPOINT"),
        Flag("secrets-encryption", bool),
        Flag("cluster-cidr", default="10.42.0.0/16"),
        Flag("service-cidr", default="10.43.0.0/16"),
        Flag("cluster-dns", default="10.43.0.10"),
        Flag("cluster-domain", default="cluster.local"),
        Flag("write-kubeconfig", aliases=("o",)),
        *(Flag(f"disable-{name}", bool) for name in ("etcd", "apiserver", "controller-manager", "scheduler")),
        *(Flag(name, list) for name in ("etcd-arg", "kube-apiserver-arg", "tls-san", "disable")),
        *(Flag(f"etcd-{name}", bool) for name in ("snapshot-compress", "disable-snapshots", "expose-metrics")),
        *(Flag(f"etcd-snapshot-{name}") for name in ("dir", "name", "retention", "schedule-cron")),
        Flag("write-kubeconfig-mode"),
    ]


def _s3(release: Release, short: bool) -> list[Flag]:
    defaults = {**S3_DEFAULTS, **({"retention": "5"} if release.has("s3 retention flag") else {})}
    return [
        Flag("etcd-s3", bool, aliases=("s3",) if short else ()),
        *(
            Flag(
                f"etcd-s3-{name}",
                bool if name in ("insecure", "skip-ssl-verify") else str,
                default,
                (f"s3-{name}",) if short else (),
                _S3_ENV.get(name, ""),
            )
            for name, default in defaults.items()
        ),
    ]
