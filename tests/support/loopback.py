"""Looking at a loopback cluster with etcd's own tools and the file system, never with the collection's code."""

import hashlib
import json
import shutil

from tests.lab.commands import run


def keys(cluster, host=None, prefix="/app/"):
    words = cluster.etcdctl("get", "--prefix", prefix, host=host).splitlines()
    return dict(zip(words[::2], words[1::2]))


def put(cluster, **values):
    for name, value in values.items():
        cluster.etcdctl("put", f"/app/{name}", value)


def status(cluster, host=None):
    return json.loads(cluster.etcdctl("endpoint", "status", "-w", "json", host=host))[0]["Status"]["header"]


def member_names(cluster, host=None):
    members = json.loads(cluster.etcdctl("member", "list", "-w", "json", host=host))["members"]
    return sorted(member["name"] for member in members)


def snapshot(cluster, name="saved.db", host="etcd1"):
    """Taken by etcdctl: faster than the runbook, and what many users will bring."""
    path = cluster.hosts[host].root / "var/backups/lifeboat" / name
    path.parent.mkdir(exist_ok=True)
    cluster.etcdctl("snapshot", "save", path, host=host)
    return path


def broken(cluster):
    """Snapshot {kept: 1, deleted: 1}, then change it to {kept: 2, added: 1}."""
    put(cluster, kept=1, deleted=1)
    path = snapshot(cluster)
    put(cluster, kept=2, added=1)
    cluster.etcdctl("del", "/app/deleted")
    return path


THEN = {"/app/kept": "1", "/app/deleted": "1"}
NOW = {"/app/kept": "2", "/app/added": "1"}


def fingerprint(cluster):
    """Changes if any service restarts, or any file other than the services' own comes, goes or changes."""
    seen = {}
    for host in cluster.hosts.values():
        seen[host.name] = host.systemctl("show", "etcd", "kube-apiserver", "-p", "MainPID")
        for path in sorted(host.root.rglob("*")):
            relative = path.relative_to(host.root)
            if relative.parts[0] != "run" and not str(relative).startswith(("var/log", "var/lib/etcd/member")):
                regular = path.is_file() and not path.is_symlink()
                seen[str(path)] = hashlib.sha256(path.read_bytes()).hexdigest() if regular else None
    return seen


def journal(host):
    return json.loads((host.root / "var/lib/lifeboat/journal.json").read_text())


def set_etcd_variable(host, name, value):
    with (host.root / "etc/etcd.env").open("a") as file:
        file.write(f"{name}={value}\n")


def restore_by_hand(cluster, host, snapshot, alone=False):
    """With alone, the flags that name the peers are forgotten."""
    shutil.rmtree(host.data_dir)
    peers = ",".join(f"{member.name}={member.peer_url}" for member in cluster.members)
    flags = (
        []
        if alone
        else ["--name", host.name, "--initial-cluster", peers, "--initial-advertise-peer-urls", host.peer_url]
    )
    run(host.root / "bin/etcdutl", "snapshot", "restore", snapshot, "--data-dir", host.data_dir, *flags)
