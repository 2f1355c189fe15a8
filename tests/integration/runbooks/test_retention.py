"""Retention with real etcd and MinIO: through the playbook, and then the bucket's part alone, which is quicker."""

import hashlib
import json
import re
import shutil
import time
from datetime import datetime, timedelta, timezone
from pathlib import Path
from types import SimpleNamespace

import pytest
from ansible_collections.lifeboat.kube.plugins.module_utils._distributions.rke1 import archive
from ansible_collections.lifeboat.kube.plugins.module_utils._node import backup
from ansible_collections.lifeboat.kube.plugins.module_utils._retention import run as retention
from ansible_collections.lifeboat.kube.plugins.plugin_utils._retention import words
from pyrage import x25519

from tests.integration.s3.proxy import Proxy
from tests.lab.loopback import LoopbackCluster
from tests.lab.minio import Minio
from tests.lab.tools import oldest_python, require
from tests.support.loopback import fingerprint, put
from tests.support.runbooks import Operator
from tests.unit.retention.shelf import DAY, NOW, Shelf, held, order_for
from tests.unit.s3.servers import error, serving
from tests.unit.snapshot.builder import sound_snapshot

RECIPIENT = str(x25519.Identity.generate().to_public())


@pytest.fixture(scope="module")
def minio(tmp_path_factory):
    with Minio(tmp_path_factory.mktemp("minio")) as server:
        server.oracle = server.client()
        yield server


def objects(minio, prefix, bucket=None):
    listed = minio.oracle.list_objects_v2(Bucket=bucket or minio.bucket, Prefix=f"{prefix}/")
    return {each["Key"] for each in listed.get("Contents", [])}


@pytest.fixture(scope="module")
def site(tmp_path_factory, minio):
    """Two members that have saved once, with no rule."""
    root = tmp_path_factory.mktemp("retention")
    with require(LoopbackCluster, root / "c", members=2, etcd_version="3.5", apiserver=False) as cluster:
        operator = Operator(cluster.inventory, root / "operator")

        def snapshot(*arguments, s3=None, **variables):
            settings = json.dumps({"lifeboat_s3": minio.settings(prefix="prod", **s3 or {})})
            return operator.run("snapshot", "-e", settings, *arguments, **variables)

        put(cluster, a=1, b=2, c=3)
        first = snapshot("-vvv", snapshot_name="before-upgrade", bundle_recipients=RECIPIENT).expect("saved")
        yield SimpleNamespace(cluster=cluster, snapshot=snapshot, first=first)


@pytest.fixture(scope="module", autouse=True)
def host_python():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LIFEBOAT_HOST_PYTHON", str(require(oldest_python)))
        yield


def backdate(site, minio, label, days):
    """Copy the first run to an earlier one. Returns the snapshots' paths and URLs."""
    stamp, made = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime(time.time() - days * DAY)), set()
    for saved in site.first.report["saved"]:
        path, name = Path(saved["path"]), f"{label}_{saved['host']}_{stamp}.db"
        for folder, suffix in (("prod", ""), ("prod/.metadata", ".manifest.json"), ("prod/.metadata", ".bundle.age")):
            shutil.copy(f"{path}{suffix}", path.with_name(name + suffix))
            source = f"{minio.bucket}/{folder}/{path.name}{suffix}"
            minio.oracle.copy_object(Bucket=minio.bucket, Key=f"{folder}/{name}{suffix}", CopySource=source)
        made |= {str(path.with_name(name)), f"s3://{minio.bucket}/prod/{name}"}
    return made


def stored(site, minio):
    paths = site.cluster.root.glob("*/var/backups/lifeboat/*")
    return {*map(str, paths), *(f"s3://{minio.bucket}/{key}" for key in objects(minio, "prod"))}


def said(run, code):
    return " ".join(each["message"] for each in run.report["findings"] if each["code"] == code)


def test_with_no_rule_no_module_is_called(site):
    assert ("modules/_save.py" in site.first.output, "modules/_prune.py" in site.first.output) == (True, False)
    assert site.first.report["retention"] == []


def test_check_mode_lists_what_the_real_run_then_deletes_and_another_name_is_left_alone(site, minio):
    due = backdate(site, minio, "nightly", 30) | backdate(site, minio, "nightly", 2)
    backdate(site, minio, "nightly", 1)
    backdate(site, minio, "before-upgrade", 40)
    rules = {"snapshot_name": "nightly", "retain_count": 2, "retain_age": "12h", "bundle_recipients": RECIPIENT}
    before, untouched = stored(site, minio), fingerprint(site.cluster)
    planned = site.snapshot("--check", "-v", **rules)
    assert (planned.code, "etcd1: would delete 4 old snapshots" in planned.output) == (0, True), planned.output
    results = sorted(re.findall(r'changed: \[(\w+)\] => (.*"retention".*)', planned.output))
    listed = [each for _, result in results for each in json.loads(result)["retention"]]
    assert (stored(site, minio), fingerprint(site.cluster)) == (before, untouched)
    assert sorted((each["path"], each["deleted"]) for each in listed) == [(path, False) for path in sorted(due)]

    done = site.snapshot("-vvv", **rules).expect("saved")
    assert done.report["retention"] == [{**each, "deleted": True} for each in listed]
    gone = before - stored(site, minio)
    assert len(gone) == 3 * len(due)
    assert {path.replace(".metadata/", "").partition(".db")[0] + ".db" for path in gone} == due
    assert (minio.secret_key in done.output, said(done, "retention_held")) == (False, "")


def test_nothing_goes_without_the_bundle(site, minio):
    backdate(site, minio, "unsealed", 1)
    before = stored(site, minio)
    run = site.snapshot(snapshot_name="unsealed", retain_count=1, bundle_recipients="age1wrong")
    assert "no recovery bundle" in said(run.expect("failed", {"bundle_failed"}), "retention_held")
    assert before < stored(site, minio)


def test_a_failed_upload_holds_the_bucket_and_lost_data_holds_the_folders(site, minio):
    older, last_full = backdate(site, minio, "wiped", 2), backdate(site, minio, "wiped", 1)
    site.cluster.etcdctl("del", "--prefix", "/app/")
    try:
        run = site.snapshot(snapshot_name="wiped", retain_count=1, s3={"secret_key": "wrong"})
    finally:
        put(site.cluster, a=1, b=2, c=3)
    run.expect("failed", {"s3_denied"})
    assert (older | last_full) - stored(site, minio) == {path for path in older if not path.startswith("s3:")}
    assert all(part in said(run, "retention_held") for part in ("deleted from S3", "over twice the keys"))


class Offsite:
    """A shelf whose files botocore has put into a folder of their own."""

    def __init__(self, minio, root):
        self.minio, self.shelf, self.prefix, self.bucket = minio, Shelf(root, "rke2"), root.name, minio.bucket

    def add(self, days, **changes):
        path, *companions = self.shelf.parts(self.shelf.add(days, **changes))
        self.put(path.name, path.read_bytes(), {"lifeboat-sha256": hashlib.sha256(path.read_bytes()).hexdigest()})
        for each in companions:
            self.put(f".metadata/{each.name}", each.read_bytes())
        return path

    def put(self, name, data, metadata=None):
        self.minio.oracle.put_object(Bucket=self.bucket, Key=self.key(name), Body=data, Metadata=metadata or {})

    def key(self, name):
        return f"{self.prefix}/{name}"

    def names(self):
        return {key.removeprefix(self.key("")) for key in objects(self.minio, self.prefix, self.bucket)}

    def prune(self, new, count, **settings):
        s3 = self.minio.settings(prefix=self.prefix, bucket=self.bucket, region="us-east-1", **settings)
        return self.shelf.prune(new, count=count, s3=s3)


@pytest.fixture
def offsite(minio, tmp_path):
    return Offsite(minio, tmp_path)


@pytest.fixture
def proxy():
    proxy = Proxy()
    with serving(proxy.answer) as server:
        proxy.url, proxy.requests = server.url, server.requests
        yield proxy


def with_companions(*paths):
    forms = ("{}", ".metadata/{}.manifest.json", ".metadata/{}.bundle.age")
    return {form.format(path.name) for path in paths for form in forms}


def messages(outcome):
    return " ".join(f"{each['code']} {each['message']} {each['fix']}" for each in words.findings(outcome, "cp1"))


def test_in_a_shared_bucket_folder_only_what_is_proved_goes(offsite):
    due = [offsite.add(9), offsite.add(9, member="left")]
    offsite.add(8, cluster="other", cluster_uid="theirs")
    offsite.add(7, label="nightly-cp1")
    later, replaced, stand_in, damaged = offsite.add(6, format=2), offsite.add(5), offsite.add(2), offsite.add(1)
    offsite.put(f"nightly-cp1-{NOW - 4 * DAY}", b"scheduled by RKE2")
    offsite.put(f"deeper/{due[0].name}", b"x")
    offsite.put(replaced.name, replaced.read_bytes().swapcase())
    offsite.put(damaged.name, b"short", {"lifeboat-sha256": hashlib.sha256(damaged.read_bytes()).hexdigest()})
    new, before = offsite.add(0), offsite.names()
    outcome = offsite.prune(new, 2)
    assert (before - offsite.names(), stand_in.name in offsite.names()) == (with_companions(*due), True)
    assert held(outcome) == {later.name: "manifest", replaced.name: "changed", damaged.name: "changed"}


def test_an_object_that_stays_is_asked_about_once_unless_it_changes(offsite, proxy):
    old = [offsite.add(days) for days in range(12, 0, -1)]
    new = offsite.add(0)
    offsite.prune(new, 12, proxy=proxy.url)
    proxy.requests.clear()
    offsite.prune(new, 11, proxy=proxy.url)
    assert [each.command for each in proxy.requests] == ["GET", "HEAD", "DELETE", "DELETE", "DELETE"]
    offsite.put(old[2].name, old[2].read_bytes().swapcase())
    assert held(offsite.prune(new, 10)) == {old[2].name: "changed"}


def test_a_key_that_may_not_delete_is_told_the_permission(offsite, minio):
    allowed = {"Effect": "Allow", "Action": ["s3:GetObject", "s3:ListBucket"], "Resource": ["arn:aws:s3:::*"]}
    keys = minio.temporary_keys(json.dumps({"Version": "2012-10-17", "Statement": [allowed]}))
    paths = [offsite.add(days) for days in (2, 1, 0)]
    outcome = offsite.prune(paths[-1], 1, **keys)
    assert (offsite.names(), [each["deleted"] for each in outcome["going"]]) == (with_companions(*paths), [False] * 2)
    assert (messages(outcome).count("retention_failed"), "Allow s3:DeleteObject" in messages(outcome)) == (1, True)


def test_one_refusal_does_not_stop_the_others_and_the_next_run_finishes(offsite, proxy):
    locked, half, plain, new = (offsite.add(days) for days in (3, 2, 1, 0))
    proxy.fault("DELETE", locked.name, lambda request: error(409, "ObjectLockedByBucketPolicy"))
    proxy.fault("DELETE", f"{half.name}.bundle", lambda request: error(403, "AccessDenied"))
    assert "It is locked." in messages(offsite.prune(new, 1, proxy=proxy.url))
    assert offsite.names() == with_companions(locked, half, new) - {half.name}
    assert plain.name not in offsite.names()
    assert (offsite.prune(new, 1)["failed"], offsite.names()) == ([], with_companions(new))


def test_a_locked_object_is_not_hidden_and_a_versioned_bucket_is_named(offsite, minio):
    offsite.bucket = "locked"
    minio.oracle.create_bucket(Bucket="locked", ObjectLockEnabledForBucket=True)
    on_hold, retained, free, new = (offsite.add(days) for days in (3, 2, 1, 0))
    minio.oracle.put_object_legal_hold(Bucket="locked", Key=offsite.key(on_hold.name), LegalHold={"Status": "ON"})
    lock = {"Mode": "GOVERNANCE", "RetainUntilDate": datetime.now(timezone.utc) + timedelta(days=1)}
    minio.oracle.put_object_retention(Bucket="locked", Key=offsite.key(retained.name), Retention=lock)
    outcome = offsite.prune(new, 1)
    assert offsite.names() == with_companions(on_hold, retained, new)
    assert held(outcome) == {on_hold.name: "locked", retained.name: "locked"}
    assert all(part in messages(outcome) for part in ("a legal hold", "Object Lock until", "is versioned"))
    assert minio.oracle.list_object_versions(Bucket="locked", Prefix=offsite.key(free.name))["Versions"]


def test_what_rke_has_uploaded_on_request_goes_and_its_recurring_snapshots_stay(offsite, minio, tmp_path):
    shelf, s3 = Shelf(tmp_path, "rke1"), minio.settings(prefix=offsite.prefix)
    layout = {"distribution": "rke1", "etcd": {"name": "cp1"}, "state_dir": str(shelf.state), "s3_is_given": False}
    (tmp_path / "plain").write_bytes(sound_snapshot())
    offsite.put("2026-12-01T00:00:00Z_etcd.zip", b"recurring")
    for days in (1, 0):
        path = shelf.path("nightly", "cp1", NOW - days * DAY)
        # The bucket gets another member's file of the same name.
        for writer in ("cp2", "cp1"):
            archive.write(str(tmp_path / "plain"), str(path), writer)
            if writer == "cp2":
                offsite.put(path.name, path.read_bytes())
        taken = {"tool": "`rke`", "folder": str(shelf.folder), "prefix": path.stem, "known": []}
        saved = backup._take({"layout": layout, "taken": taken, "origin": {"cluster": "ours"}, "s3": s3}, print)
    retention.prune({**order_for(shelf, count=1, s3=s3), "saved": saved}, print)
    assert offsite.names() == {"2026-12-01T00:00:00Z_etcd.zip", path.name, f".metadata/{path.name}.manifest.json"}
