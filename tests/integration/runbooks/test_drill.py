"""Drills against one real etcd and kube-apiserver, with Secrets encrypted. The tests share them, in this order."""

import base64
import contextlib
import hashlib
import json
import os
import re
import select
import shlex
import shutil
import socket
from pathlib import Path

import pytest
from ansible_collections.lifeboat.kube.plugins.module_utils._drill import apiserver, store
from ansible_collections.lifeboat.kube.plugins.module_utils._drill.census import Census
from ansible_collections.lifeboat.kube.plugins.module_utils._drill.server import Site
from ansible_collections.lifeboat.kube.plugins.module_utils._errors import LifeboatError
from ansible_collections.lifeboat.kube.plugins.module_utils._etcd.client import Etcd
from ansible_collections.lifeboat.kube.plugins.module_utils._snapshot.reader import read_snapshot
from ansible_collections.lifeboat.kube.plugins.plugin_utils._drill import identity

from tests.lab import ports
from tests.lab.commands import wait_for
from tests.lab.loopback import LoopbackCluster
from tests.lab.minio import Minio
from tests.lab.tools import etcd_bin, kubernetes_bin, oldest_python, require
from tests.support import loopback
from tests.support.runbooks import Operator

PASSWORD = "correct-horse-battery"


def definition(plural, storage="v1", **more):
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    versions = [{"name": name, "served": True, "storage": name == storage, "schema": schema} for name in ("v1", "v2")]
    names = {"plural": plural, "kind": plural[:-1].title()}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.example.com"},
        "spec": {"group": "example.com", "scope": "Namespaced", "names": names, "versions": versions, **more},
    }


def apply(cluster, *objects):
    cluster.kubectl("apply", "--validate=false", "-f", "-", input="\n".join(map(json.dumps, objects)))


def populate(cluster):
    cluster.kubectl("create", "secret", "generic", "password", f"--from-literal=value={PASSWORD}")
    apply(cluster, definition("widgets"), definition("gadgets"))
    cluster.kubectl("wait", "--for=condition=Established", "crd", "--all")
    named = [("Widget", "a"), ("Widget", "b"), ("Gadget", "c")]
    apply(
        cluster, *({"apiVersion": "example.com/v1", "kind": kind, "metadata": {"name": name}} for kind, name in named)
    )
    webhook = {"clientConfig": {"url": f"https://127.0.0.1:{cluster.webhook_port}"}}
    conversion = {"strategy": "Webhook", "webhook": {**webhook, "conversionReviewVersions": ["v1"]}}
    aggregated = {
        "apiVersion": "apiregistration.k8s.io/v1",
        "kind": "APIService",
        "metadata": {"name": "v1beta1.metrics.k8s.io"},
        "spec": {
            "group": "metrics.k8s.io",
            "version": "v1beta1",
            "groupPriorityMinimum": 1,
            "versionPriority": 1,
            "service": {"namespace": "default", "name": "absent"},
        },
    }
    apply(cluster, definition("gadgets", storage="v2", conversion=conversion), aggregated)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    options = {"members": 1, "etcd_version": "3.5", "encryption": "aescbc"}
    with pytest.MonkeyPatch.context() as patch, contextlib.ExitStack() as stack:
        patch.setenv("LIFEBOAT_HOST_PYTHON", str(require(oldest_python)))
        with require(LoopbackCluster, tmp_path_factory.mktemp("drill"), **options) as started:
            started.webhook_port = ports.reserve(stack)
            populate(started)
            started.saved = loopback.snapshot(started)
            started.kubectl("delete", "secret", "password")
            # It renews its own leases. Without it, any write to etcd would be the drill's.
            started.hosts["api1"].systemctl("stop", "kube-apiserver")
            yield started


@pytest.fixture
def operator(cluster, tmp_path):
    # An etcd that inherited these would refuse to start.
    return Operator(cluster.inventory, tmp_path, {"ETCD_NAME": "inherited", "ETCD_DATA_DIR": "/inherited"})


def state(cluster, host):
    return cluster.hosts[host].root / "var/lib/lifeboat"


def production(cluster):
    files = {path: digest for path, digest in loopback.fingerprint(cluster).items() if "var/lib/lifeboat" not in path}
    return files, loopback.status(cluster)


def processes(cluster):
    """The drill's servers, by name, and its detached jobs."""
    found = {}
    for entry in Path("/proc").glob("[0-9]*"):
        try:
            paths = [os.readlink(each) for each in (entry / "cwd", *(entry / "fd").iterdir())]
            if any(path.startswith(str(cluster.root)) and "/lifeboat/" in path for path in paths):
                found[(entry / "comm").read_text().strip()] = entry
        except OSError:
            continue
    return found


def leftovers(cluster):
    paths = [path for host in cluster.hosts for path in state(cluster, host).rglob("*") if not path.is_dir()]
    return [path for path in paths if path.parent.name not in ("drills", "jobs")] + list(processes(cluster))


def records(cluster):
    return [json.loads(path.read_text()) for path in sorted((state(cluster, "etcd1") / "drills").iterdir())]


def test_check_mode_says_what_it_would_do_and_writes_nothing(cluster, operator):
    before = loopback.fingerprint(cluster)
    run = operator.run("drill", "--check")
    assert (run.code, "PLANNED" in run.output) == (0, True), run.output
    assert "etcd1 would restore it" in run.output
    assert "drill_without_api" in run.output
    assert loopback.fingerprint(cluster) == before


def test_every_kind_is_listed_and_production_is_never_touched(cluster, operator):
    abandoned = [state(cluster, "etcd1") / name / "drill-0-1/snapshot" for name in ("scratch", "handover")]
    for path in abandoned:
        path.parent.mkdir(parents=True)
        path.write_text("left by a power cut")
    before = production(cluster)
    run = operator.run("drill", "-vvv", drill_apiserver=kubernetes_bin(), label="prod").expect("drilled")
    assert production(cluster) == before
    assert leftovers(cluster) == []

    (record,) = run.report["drills"]
    assert records(cluster) == [record]
    assert (record["outcome"], record["label"], record["host"]) == ("passed", "prod", "etcd1")
    assert record["snapshot"]["sha256"] == hashlib.sha256(cluster.saved.read_bytes()).hexdigest()
    assert (record["etcd_version"], record["restored_with"]) == ("3.5.16", "etcdutl")
    assert (record["counts"]["widgets.example.com"], record["counts"]["secrets"]) == (2, 1)
    api = record["api"]
    assert (api["secrets_decrypted"], api["needs_webhook"], api["not_served"]) == (1, ["gadgets.example.com"], [])
    assert api["objects"] == sum(record["counts"].values()) - 1
    assert run.codes("warning") == {"drill_partial"}
    key = re.search(r"secret\W+([\w+/]{40})", (cluster.hosts["api1"].root / "etc/kubernetes/enc/enc.yaml").read_text())
    assert [each for each in (key[1], PASSWORD, "PRIVATE KEY") if each in run.output] == []


def test_a_wrong_key_fails_a_drill_on_another_host_with_no_restore_tool(cluster, operator, tmp_path):
    (tmp_path / "etcd").symlink_to(cluster.hosts["etcd1"].root / "bin/etcd")
    keys = cluster.hosts["api1"].root / "etc/kubernetes/enc/enc.yaml"
    right = keys.read_text()
    keys.write_text(re.sub(r"[\w+/]{43}=", base64.b64encode(b"x" * 32).decode(), right))
    try:
        run = operator.run("drill", drill_host="api1", drill_etcd=tmp_path / "etcd").expect("failed", {"drill_failed"})
    finally:
        keys.write_text(right)
    record = records(cluster)[-1]
    assert [record] == run.report["drills"]
    assert (record["outcome"], record["host"], record["restored_with"]) == ("failed", "api1", "etcd")
    assert "has another key of that name" in record["error"]
    assert "secrets cannot be listed" in record["error"]
    assert leftovers(cluster) == []


def test_it_is_private_and_cleans_up_after_a_killed_controller(cluster, operator):
    command = operator.command("drill", snapshot=f"controller:{cluster.saved}", drill_apiserver=kubernetes_bin())
    process = operator.start(command)
    try:
        wait_for("the throw-away API server", lambda: "kube-apiserver" in processes(cluster), 120, interval=0.05)
        etcd = processes(cluster)["etcd"]
        words, variables = ((etcd / name).read_text() for name in ("cmdline", "environ"))
        assert "inherited" not in variables
        assert "/etc/ssl" not in words
        assert (etcd / "cwd").stat().st_mode & 0o077 == 0
        assert os.getpriority(os.PRIO_PROCESS, int(etcd.name)) >= 10
    finally:
        operator.kill(process)
    wait_for("the job to clean up", lambda: not leftovers(cluster), 120)


def test_on_the_hosts_network_no_webhook_is_called_and_what_cannot_be_read_is_told_apart(cluster, tmp_path):
    program = str(kubernetes_bin() / "kube-apiserver")
    with (
        socket.create_server(("127.0.0.1", cluster.webhook_port)) as webhook,
        throw_away(tmp_path / "drill", "3.5", cluster.saved) as (site, etcd, snapshot),
        apiserver.started(site, program, etcd.endpoint["url"], "/registry", None) as api,
    ):
        counted = Census(api, etcd, snapshot, ["k8s:enc:aescbc:"]).take(print)
        assert (counted["needs_key"], counted["secrets_decrypted"]) == (["secrets"], None)
        assert counted["needs_webhook"] == ["gadgets.example.com"]
        # By now the server has registered the custom groups, which must not pass for its own.
        wait_for("the custom group", lambda: "/apis/example.com/v1" in api.get("/")["paths"], 60)
        snapshot.info["resources"]["widgets.example.com"] = 3
        with pytest.raises(LifeboatError, match=r"lists 2 widgets.example.com, and the file holds 3\.$"):
            Census(api, etcd, snapshot, ["k8s:enc:aescbc:"]).take(print)
        assert select.select([webhook], [], [], 0)[0] == []


def test_with_production_down_a_damaged_snapshot_does_not_hide_another_clusters_drill(cluster, operator, tmp_path):
    cluster.hosts["etcd1"].systemctl("stop", "etcd")
    data = bytearray(cluster.saved.read_bytes())
    data[len(data) // 2] ^= 1
    cluster.saved.write_bytes(data)
    with (
        require(LoopbackCluster, tmp_path / "other", members=1, apiserver=False) as other,
        Minio(tmp_path / "s3") as s3,
    ):
        loopback.put(other, kept=1)
        saved = loopback.snapshot(other)
        s3.client().put_object(Bucket=s3.bucket, Key="nightly.db", Body=saved.read_bytes())
        saved.unlink()
        line = other.inventory.read_text().replace("etcd1", "other1", 1).strip()
        other.inventory.write_text(f"{line} lifeboat_s3={shlex.quote(json.dumps(s3.settings()))}\n")
        run = operator.run("drill", "-i", str(other.inventory)).expect("failed", {"drill_failed", "snapshot_corrupt"})
        assert leftovers(other) == []
    failed, passed = run.report["drills"]
    assert "checksum does not match" in failed["error"]
    assert [record["outcome"] for record in records(cluster)] == ["passed", "failed", "failed"]
    assert records(other) == [passed]
    assert (passed["outcome"], passed["key_count"], passed["restored_with"]) == ("passed", 1, "etcdctl")
    assert passed["snapshot"]["reference"] == f"s3://{s3.bucket}/nightly.db"


@contextlib.contextmanager
def throw_away(folder, version, path):
    """In this process, and so on this network, as for a user who is not root."""
    folder.mkdir()
    site = Site(str(folder), 120)
    for name, text in identity.new().items():
        site.write(f"drill.{name}", text)
    snapshot = read_snapshot(shutil.copy(path, folder))
    with store.restored(site, str(require(etcd_bin, version) / "etcd"), None, snapshot) as etcd:
        yield site, etcd, snapshot


@pytest.mark.parametrize("version", ["3.4", "3.5"])
def test_the_etcd_binary_alone_founds_a_new_cluster_that_only_the_drill_can_read(tmp_path, version):
    with require(LoopbackCluster, tmp_path / "real", members=2, etcd_version=version, apiserver=False) as real:
        loopback.put(real, kept=1)
        real.etcdctl("user", "add", "root:password")
        real.etcdctl("user", "grant-role", "root", "root")
        real.etcdctl("auth", "enable")
        real.etcdctl("--user=root:password", "snapshot", "save", tmp_path / "saved.db")
        real_id = f"{loopback.status(real)['cluster_id']:x}"
    with throw_away(tmp_path / "drill", version, tmp_path / "saved.db") as (_, etcd, snapshot):
        store.require_alone(etcd)
        assert etcd.status()["cluster_id"] != real_id
        etcd.put(b"/app/kept", b"later")
        assert etcd.get(b"/app/kept") == b"later"
        store.compare(etcd, snapshot)
        snapshot.index[b"/app/kept"] = (1, 1, 1)
        with pytest.raises(LifeboatError, match=r"1 keys otherwise .* /app/kept"):
            store.compare(etcd, snapshot)
        with pytest.raises(LifeboatError):
            Etcd({**etcd.endpoint, "cert": ""}).status()
