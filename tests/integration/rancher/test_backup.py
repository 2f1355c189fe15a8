"""Taking and finding backups: a real API server and MinIO, and a stand-in for the operator."""

import hashlib
import json
import time
from dataclasses import replace

import pytest
from ansible import constants
from ansible_collections.lifeboat.kube.plugins.module_utils._errors import LifeboatError
from ansible_collections.lifeboat.kube.plugins.plugin_utils import _options
from ansible_collections.lifeboat.kube.plugins.plugin_utils._kube.api import Api
from ansible_collections.lifeboat.kube.plugins.plugin_utils._rancher import backups, operator, storage
from ansible_collections.lifeboat.kube.plugins.plugin_utils._rancher.run import Run

from tests.lab import tools
from tests.lab.minio import Minio
from tests.lab.rancher import OLD, BackupOperator, Management, Rancher
from tests.support import modules
from tests.support.runbooks import Operator
from tests.unit.rancher import archives

BACKUPS = "/apis/resources.cattle.io/v1/backups"
SETS = "/apis/resources.cattle.io/v1/resourcesets"


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    root = tmp_path_factory.mktemp("backup")
    with Minio(root / "minio", tls=True) as minio, tools.require(Management, root / "lab", False) as management:
        Rancher(management).populate()
        with BackupOperator(management, minio) as stand_in:
            yield stand_in


@pytest.fixture
def run(lab, tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "DEFAULT_LOCAL_TMP", str(tmp_path))
    for backup in lab.management.api.list(BACKUPS):
        lab.management.api.delete(f"{BACKUPS}/{backup['metadata']['name']}")
    api = Api({"kubeconfig": str(lab.management.kubeconfig)}, 60)
    return Run(api, {**_options.read({})[0], "timeout": 60}, None, str(tmp_path), lambda text: None)


def given(run, **options):
    return replace(run, options={**run.options, **options})


def codes(findings, severity="blocker"):
    return [each["code"] for each in findings if each["severity"] == severity]


def stored(lab, reference):
    return lab.minio.client().get_object(Bucket=lab.minio.bucket, Key=reference.split("/", 3)[3])["Body"].read()


def put(lab, key, data):
    lab.minio.client().put_object(Bucket=lab.minio.bucket, Key=key, Body=data)
    return f"s3://{lab.minio.bucket}/{key}"


def test_the_playbook_saves_an_encrypted_backup_and_shows_no_secret(lab, run, tmp_path):
    key = lab.add_encryption("keys").split("secret")[-1].strip("\"': \n").split()[0][:40]
    person = Operator("localhost,", tmp_path / "person", lab.management.environment)
    done = person.run("rancher_server_backup", "-vvv", backup_encryption_secret="keys", snapshot_name="Pre_Upgrade")
    backup = done.expect("saved").report["backup"]
    assert (backup["verified"], backup["rancher_version"], done.codes("warning")) == (True, OLD, set())
    assert backup["filename"].startswith("pre-upgrade-")
    assert backup["sha256"] == hashlib.sha256(stored(lab, backup["reference"])).hexdigest()
    assert not [each for each in (key, lab.minio.secret_key) if each in done.output + json.dumps(done.report)]
    assert not list((tmp_path / "person").rglob("*.enc"))

    assert storage.resolve(run, "latest").encryption_secret == "keys"
    lab.add_encryption("other")
    wrong = storage.resolve(given(run, backup_encryption_secret="other"), "latest")
    lab.management.api.delete(f"{BACKUPS}/{backup['name']}")
    none = storage.resolve(run, backup["reference"])
    assert codes(wrong.findings) == codes(none.findings) == ["encryption_key_missing"]


def test_the_module(lab, tmp_path):
    url = put(lab, f"module/{archives.FILENAME}", archives.pack(archives.sealed(archives.complete(), archives.SECRET)))
    s3, key = lab.minio.settings(), archives.configuration() + "\n# hunter2\n"
    misused, good, absent, denied = modules.call(
        tmp_path,
        "rancher_backup_info",
        # First, since Ansible quotes the playbook's lines above a task that fails.
        {"path": url, "s3": {"secret_key": "hunter2", "buckett": "x"}},
        {"path": url, "s3": s3, "encryption_config": key},
        {"path": f"{url}.not", "s3": s3},
        {"path": url, "s3": {**s3, "secret_key": "hunter2"}},
    )
    assert (good["valid"], good["encrypted"], good["cluster_uid"], good["findings"]) == (True, True, archives.UID, [])
    assert (absent["valid"], modules.codes(absent)) == (False, [("archive_missing", "blocker")])
    assert (modules.codes(denied), misused["failed"]) == ([("s3_denied", "blocker")], True)


def test_every_way_to_name_a_backup(lab, run, tmp_path):
    taken = backups.take(run, "first", safety=False)
    time.sleep(1)
    backups.take(run, "second", safety=True)
    assert backups.take(run, "first", safety=False) == taken
    copy = tmp_path / taken["filename"]
    copy.write_bytes(stored(lab, taken["reference"]))
    for wanted in ("latest", "first", taken["filename"], taken["reference"], f"controller:{copy.name}"):
        source = storage.resolve(run, wanted)
        assert (source.filename, source.location, source.findings) == (taken["filename"], None, []), wanted
        assert storage.resolve(run, source.reference).archive.info["sha256"] == taken["sha256"]

    elsewhere = storage.resolve(run, put(lab, f"a/b/{copy.name}", copy.read_bytes()))
    assert (elsewhere.location, elsewhere.findings) == ({**lab.s3, "folder": "a/b"}, [])
    copy.write_bytes(archives.pack(archives.complete()))
    assert codes(storage.resolve(run, f"controller:{copy}").findings) == ["archive_differs"]
    for wanted in ("frist", "absent.tar.gz", "/a/path.tar.gz", "s3://bucket", "controller:absent"):
        assert codes(storage.resolve(run, wanted).findings) == ["archive_missing"], wanted
    unread = storage.resolve(replace(run, s3=False), "first")
    assert (unread.archive, codes(unread.findings)) == (None, ["archive_unverified"])


def test_latest_on_a_cluster_with_no_backup_objects(lab, run):
    fresh, data = given(run, backup_storage={**lab.s3, "folder": "old"}), archives.pack(archives.complete())
    assert codes(storage.resolve(fresh, "latest").findings) == ["archive_missing"]
    for name, year in (("nightly", 2026), ("weekly", 2025), ("lifeboat-x-safety", 2027)):
        put(lab, f"old/{name}-{archives.UID}-{year}-01-02T03-04-05Z.tar.gz", data)
    assert storage.resolve(fresh, "latest").filename == archives.FILENAME
    put(lab, f"old/{archives.FILENAME.replace('0a1b', 'ffff')}", data)
    assert codes(storage.resolve(fresh, "latest").findings) == ["archive_ambiguous"]


def test_what_can_be_known_before(lab, run):
    assert codes(backups.checks(run)) == []
    assert operator.find(run.api) == operator.Operator((9, 0, 1), "v9.0.1", True, lab.s3, False)
    basic = backups.checks(given(run, backup_resource_set="rancher-resource-set-basic"))
    assert codes(basic, "warning") == ["backup_without_secrets"]
    everything = given(run, backup_resource_set="no", backup_encryption_secret="no", backup_storage={"folder": "x"})
    expected = ["backup_resource_set_missing", "encryption_key_missing", "backup_storage_invalid"]
    assert codes(backups.checks(everything)) == expected
    for change, code in (
        ({"bucketName": "absent"}, "s3_bucket_missing"),
        ({"endpointCA": ""}, "s3_tls"),
        ({"endpoint": lab.minio.endpoint}, "backup_storage_invalid"),
        ({"credentialSecretName": "absent"}, "backup_storage_invalid"),
        ({"credentialSecretName": "rancher-backup-s3"}, "backup_storage_invalid"),
        ({"bucket": "x"}, "backup_storage_invalid"),
    ):
        assert codes(storage.location_findings(run, {**lab.s3, **change})) == [code], change


def test_lifeboat_s3_is_the_controller_s_own_way(lab, run):
    inside = {**lab.s3, "endpoint": "127.0.0.1:1"}
    assert storage.location_findings(replace(run, s3=lab.minio.settings()), inside) == []
    keyless = {"endpoint_url": lab.minio.endpoint, "validate_certs": False}
    assert codes(storage.location_findings(replace(run, s3=keyless), inside)) == ["s3_denied"]
    for_etcd = lab.minio.settings(bucket="etcd", secret_key="wrong")
    assert storage.location_findings(replace(run, s3=for_etcd), lab.s3) == []


def test_a_failing_backup_ends_with_the_operator_s_log(lab, run):
    with pytest.raises(LifeboatError) as raised:
        backups.take(given(run, backup_storage={**lab.s3, "bucketName": "absent"}), "doomed", safety=False)
    assert raised.value.code == "backup_failed"
    assert "error syncing 'doomed'" in raised.value.message
    assert "\\x1b" not in raised.value.message
    assert lab.management.api.list(BACKUPS) == []


def test_success_with_a_damaged_file_is_a_failure(lab, run):
    put(lab, f"rancher/{lab.backup('damaged')}", archives.pack(archives.complete())[:-9])
    with pytest.raises(LifeboatError) as raised:
        backups.take(run, "damaged", safety=True)
    assert (raised.value.code, lab.management.api.list(BACKUPS)) == ("archive_corrupt", [])


def test_a_resource_set_for_another_cluster_api_version_leaves_out_every_machine(lab, run):
    full = json.dumps(lab.management.api.get(f"{SETS}/rancher-resource-set-full"))
    newer = json.loads(full.replace("cluster.x-k8s.io/v1beta1", "cluster.x-k8s.io/v1beta2"))
    lab.management.api.create({**newer, "metadata": {"name": "newer"}})
    assert not backups.take(given(run, backup_resource_set="newer"), "hollow", safety=False)["verified"]
    assert codes(run.findings) == ["archive_incomplete"]


def test_a_volume_that_cannot_be_read(lab, run, tmp_path):
    """The lab's kubelet has no exec."""
    copy = tmp_path / lab.backup("mounted")
    copy.write_bytes(archives.pack(archives.complete()))
    lab.management.api.patch(f"{BACKUPS}/mounted/status", {"status": {"storageLocation": "PV"}})
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(operator, "find", lambda api: operator.Operator((9, 0, 1), "v9.0.1", True, None, True))
        assert not backups.take(run, "mounted", safety=False)["verified"]
        assert (codes(run.findings), codes(run.findings, "warning")) == ([], ["archive_unverified"])
        backups.take(run, "mounted", safety=True)
        assert codes(run.findings) == ["archive_unverified"]
        source = storage.resolve(run, f"controller:{copy}")
        assert (codes(source.findings), codes(source.findings, "warning")) == ([], ["archive_unverified"])
