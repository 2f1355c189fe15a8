"""Drills against one real etcd and kube-apiserver, with Secrets encrypted. The tests share them, in this order."""

import base64
import hashlib
import json
import os
import re
import socket
from pathlib import Path

import pytest

from tests.lab.commands import wait_for
from tests.lab.loopback import LoopbackCluster
from tests.lab.tools import kubernetes_bin, oldest_python, require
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
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        webhook = {"clientConfig": {"url": f"https://127.0.0.1:{closed.getsockname()[1]}"}}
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
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LIFEBOAT_HOST_PYTHON", str(require(oldest_python)))
        with require(LoopbackCluster, tmp_path_factory.mktemp("drill"), **options) as started:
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


def test_a_damaged_snapshot_leaves_a_failed_record_with_production_down(cluster, operator):
    cluster.hosts["etcd1"].systemctl("stop", "etcd")
    data = bytearray(cluster.saved.read_bytes())
    data[len(data) // 2] ^= 1
    cluster.saved.write_bytes(data)
    operator.run("drill").expect("failed", {"drill_failed", "snapshot_corrupt"})
    assert [record["outcome"] for record in records(cluster)] == ["passed", "failed", "failed"]
    assert "checksum does not match" in records(cluster)[-1]["error"]
