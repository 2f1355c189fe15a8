"""One fleet: `prod` has two members and a bucket, `kube` an API server that encrypts, and `edge` nothing but files."""

import contextlib
import json
import shutil
import time
from pathlib import Path
from types import SimpleNamespace

import pytest
from ansible_collections.lifeboat.kube.plugins.module_utils._drill import records
from ansible_collections.lifeboat.kube.plugins.module_utils._units import time_text

from tests.integration.s3.proxy import Proxy
from tests.lab.files import encryption_config
from tests.lab.loopback import LoopbackCluster
from tests.lab.minio import Minio
from tests.lab.tools import oldest_python, require
from tests.support.audit import backdate, flip_a_bit, inventory_lines
from tests.support.loopback import fingerprint, put, snapshot
from tests.support.runbooks import Operator
from tests.unit.s3.servers import serving

_SHAPES = {
    "prod": {"members": 2, "apiserver": False},
    "kube": {"members": 1, "encryption": "aescbc"},
    "edge": {"members": 1, "apiserver": False},
}


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    root = tmp_path_factory.mktemp("fleet")
    with contextlib.ExitStack() as stack:
        stack.enter_context(pytest.MonkeyPatch.context()).setenv("LIFEBOAT_HOST_PYTHON", str(require(oldest_python)))
        clusters = {
            label: stack.enter_context(require(LoopbackCluster, root / label, etcd_version="3.5", **shape))
            for label, shape in _SHAPES.items()
        }
        minio, proxy = stack.enter_context(Minio(root / "minio")), stack.enter_context(serving(Proxy().answer))
        (root / "group_vars").mkdir()
        settings = minio.settings(prefix="prod", proxy=proxy.url)
        (root / "group_vars/prod.json").write_text(json.dumps({"lifeboat_s3": settings}))
        operator = Operator(root / "fleet.ini", root / "operator")

        def run(runbook, *arguments, extra=(), **variables):
            lines = [line for label, each in clusters.items() for line in (f"[{label}]", *inventory_lines(label, each))]
            operator.inventory.write_text("\n".join([*lines, *extra, ""]))
            proxy.requests.clear()
            return operator.run(runbook, *arguments, **variables)

        put(clusters["prod"], kept=1)
        clusters["kube"].kubectl("create", "secret", "generic", "precious", "--from-literal=word=hunter2")
        backdate(snapshot(clusters["kube"]), 1)
        backdate(snapshot(clusters["edge"]), 30)
        saved = run("snapshot", hosts="prod").expect("saved").report["saved"]
        yield SimpleNamespace(**clusters, run=run, saved=saved, minio=minio, requests=proxy.requests)


def rows(run):
    return {row["label"]: row for row in run.report["fleet"]}


def said(run, severity):
    return {(each["code"], each["host"]) for each in run.findings(severity)}


def downloads(fleet):
    paths = [each.path.partition("?")[0] for each in fleet.requests if each.command == "GET"]
    return [Path(path).name for path in paths if path.endswith(".db")]


def test_a_sound_fleet_passes_with_nothing_changed_and_nothing_downloaded(fleet):
    drill = {"format": 1, "outcome": "passed", "snapshot": {}, "cluster": fleet.saved[0]["cluster"]}
    drill.update(started=time_text(time.time() - 60), finished=time_text(time.time() - 50))
    records.write(str(fleet.prod.hosts["etcd2"].root / "var/lib/lifeboat"), drill, "abc")
    before = [fingerprint(each) for each in (fleet.prod, fleet.kube, fleet.edge)]

    run = fleet.run("audit", "-vvv", extra=["[edge:vars]", "lifeboat_max_age=2d"]).expect("audited")

    assert [fingerprint(each) for each in (fleet.prod, fleet.kube, fleet.edge)] == before
    assert {each.command for each in fleet.requests} == {"GET", "HEAD"}
    assert downloads(fleet) == []
    found = rows(run)
    assert {label: (row["status"], row["opens"], row["preflight"]) for label, row in found.items()} == {
        "prod": ("ok", True, "passed"),
        "kube": ("warning", True, "passed"),
        "edge": ("warning", True, "passed"),
    }
    assert said(run, "warning") == {("audit_drill", "kube"), ("audit_drill", "edge")}
    assert {(each["path"], each["state"]) for each in found["prod"]["snapshots"]} == {
        (each[place], "good") for each in fleet.saved for place in ("path", "url")
    }
    assert (found["prod"]["last_drill"], found["kube"]["has_offsite"]) == (drill, False)
    assert (found["edge"]["local"]["age_seconds"] // 3600, found["edge"]["max_age_seconds"]) == (30, 172800)
    assert "edge     warning  30 h" in run.output
    for secret in (fleet.minio.secret_key, fleet.minio.access_key, "hunter2", "azhzOmVuYz"):  # k8s:enc: in base64
        assert secret not in run.output + json.dumps(run.report)


def test_each_cluster_fails_for_its_own_reason_and_hides_no_other(fleet):
    # prod is left with one good copy, in the bucket.
    first, second = fleet.saved
    for each in fleet.saved:
        flip_a_bit(each["path"])
    key, client = second["url"].split("/", 3)[3], fleet.minio.client()
    metadata = client.head_object(Bucket=fleet.minio.bucket, Key=key)["Metadata"]
    client.put_object(Bucket=fleet.minio.bucket, Key=key, Body=Path(second["path"]).read_bytes(), Metadata=metadata)
    leftover = fleet.prod.hosts["etcd1"].root / "var/lib/lifeboat/operations/restore-0/safety.db"
    leftover.parent.mkdir(parents=True)
    leftover.write_bytes(b"x" * 1000)
    # kube's key is replaced with another of the same name.
    (fleet.kube.hosts["api1"].root / "etc/kubernetes/enc/enc.yaml").write_text(encryption_config("aescbc"))
    # edge has only seemingly fresh files, and no tool to restore with.
    folder = backdate(snapshot(fleet.edge, "tomorrow.db"), -24).parent
    shutil.copyfile(snapshot(fleet.kube), folder / "theirs.db")
    for tool in ("etcdctl", "etcdutl"):
        (fleet.edge.hosts["etcd1"].root / "bin" / tool).unlink()
    off = f"ansible_host=127.0.0.1 ansible_port={fleet.edge._closed_port} ansible_ssh_common_args='-F /dev/null'"
    extra = ["[dark]", f"a1 {off} lifeboat_label=dark", f"a2 {off} lifeboat_label=dark", f"lone {off}"]
    extra += [f"prod-w1 {off} lifeboat_label=prod", "[kube:vars]", "lifeboat_max_age=soon"]

    run = fleet.run("audit", extra=extra)

    assert (run.outcome, run.code != 0) == ("failed", True), run.output
    assert said(run, "blocker") == {
        *(("host_unreachable", name) for name in ("a1", "a2", "lone")),
        ("encryption_key_missing", "kube-api1"),
        ("variable_invalid", "kube-api1"),
        ("audit_stale", "edge"),
        ("audit_preflight", "edge"),
    }, run.output
    found = rows(run)
    assert {label: (row["status"], row["opens"], row["preflight_blockers"]) for label, row in found.items()} == {
        "prod": ("warning", True, []),
        "kube": ("failed", False, ["encryption_key_missing"]),
        "edge": ("failed", True, ["etcd_tool_missing"]),
        "dark": ("unreachable", None, []),
        "lone": ("unreachable", None, []),
    }
    prod = found["prod"]
    assert (found["dark"]["hosts"], prod["hosts"]) == (["a1", "a2"], ["prod-etcd1", "prod-etcd2", "prod-w1"])
    assert (prod["local"], prod["offsite"]["path"], prod["preflight"]) == (None, first["url"], "passed")
    assert downloads(fleet).count(Path(first["path"]).name) == 1
    assert prod["set_aside"] == [{"host": "prod-etcd1", "path": str(leftover), "size": 1000}]
    assert found["edge"]["local"]["path"] == str(folder / "saved.db")
    named = " ".join(each["message"] for each in run.findings("warning") if each["code"] == "audit_damaged")
    assert all(name in named for name in (first["path"], second["path"], "tomorrow.db", "theirs.db"))
    assert list(fleet.prod.root.glob("*/var/lib/lifeboat/.lifeboat-*")) == []
