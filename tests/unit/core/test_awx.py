"""The controller's AWS_ variables, and which of its folders outlive an AWX job."""

import pytest
from ansible_collections.lifeboat.kube.plugins.module_utils._host import mounts
from ansible_collections.lifeboat.kube.plugins.plugin_utils import _awx
from ansible_collections.lifeboat.kube.plugins.plugin_utils._checks import rke1
from ansible_collections.lifeboat.kube.plugins.plugin_utils._diagnosis.redaction import Redactor, known_values
from ansible_collections.lifeboat.kube.plugins.plugin_utils._evidence import s3
from ansible_collections.lifeboat.kube.plugins.plugin_utils._rke import evidence
from ansible_collections.lifeboat.kube.plugins.plugin_utils._secrets import read_s3

BORROWED = {"access_key": "controller-id", "secret_key": "controller-secret", "session_token": "controller-session"}
KEYLESS = {"endpoint_url": "own.test", "bucket": "own", **dict.fromkeys(BORROWED, ""), "instance_profile": False}
OWN = {**KEYLESS, "access_key": "own-id", "secret_key": "own-secret"}
INSTANCE = {**KEYLESS, "instance_profile": True}


@pytest.fixture(autouse=True)
def credential(monkeypatch):
    monkeypatch.delenv("AWS_SESSION_TOKEN", raising=False)
    for name, value in zip(("ACCESS_KEY_ID", "SECRET_ACCESS_KEY", "SECURITY_TOKEN"), BORROWED.values()):
        monkeypatch.setenv(f"AWS_{name}", f"{value}\n")


@pytest.mark.parametrize(
    ("own", "given"),
    [
        (None, {"bucket": "b"}),
        (OWN, {"endpoint_url": "other.test", "bucket": "b"}),
        (INSTANCE, {"endpoint_url": "other.test", "bucket": "b"}),
        (KEYLESS, {"endpoint_url": "own.test"}),
        (INSTANCE, {"endpoint_url": "own.test", "instance_profile": "No"}),
    ],
)
def test_the_controller_s_keys_go_where_lifeboat_s3_points_and_there_are_none(own, given):
    kept = own if own and own["endpoint_url"] == given["endpoint_url"] else {}
    assert s3.overridden(own, read_s3(given)) == {**kept, **given, **BORROWED}


@pytest.mark.parametrize(
    ("own", "given"),
    [
        (None, None),
        (KEYLESS, None),
        (KEYLESS, False),
        (KEYLESS, {"prefix": "p"}),
        (OWN, {"endpoint_url": "own.test"}),
        ({**OWN, "session_token": "own-session"}, {"prefix": "p"}),
        (INSTANCE, {"endpoint_url": "own.test"}),
        (None, {"bucket": "b", "instance_profile": "Yes"}),
        (None, {"bucket": "b", "access_key": ""}),
        (None, {"bucket": "b", "secret_key": "s"}),
        (OWN, {"access_key": "a", "secret_key": "s"}),
    ],
)
def test_anywhere_else_they_change_nothing(own, given, monkeypatch):
    with_variables = s3.overridden(own, read_s3(given))
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    assert with_variables == s3.overridden(own, read_s3(given))


def test_they_are_redacted_and_not_shown():
    given = read_s3({"bucket": "b"})
    assert "controller" not in Redactor(known_values([{"s3": given}])).text(" ".join(BORROWED.values()))
    assert s3.public(s3.overridden(None, given)) == {"bucket": "b"}


@pytest.mark.parametrize(
    ("path", "is_lost"),
    [("exports", True), ("../artifacts", True), ("/srv/x", True), ("/shm/x", True), ("/volume/x", False)],
)
def test_only_a_volume_outlives_a_job(path, is_lost, monkeypatch):
    kinds = {"/": "overlay", "/runner": "xfs", "/shm": "tmpfs", "/volume": "xfs"}
    monkeypatch.setattr(mounts, "table", lambda: [mounts.Mount(point, "/", kind, "") for point, kind in kinds.items()])
    monkeypatch.setenv("JOB_ID", "7")
    monkeypatch.delenv("AWX_PRIVATE_DATA_DIR", raising=False)
    assert not _awx.ends_with_job(path, "/runner/project")
    monkeypatch.setenv("AWX_PRIVATE_DATA_DIR", "/tmp/awx_7")
    assert _awx.ends_with_job(path, "/runner/project") == is_lost
    found = _awx.lost_output({"report_dir": path, "support_bundle": f"{path}/b.tar.gz"}, "/runner/project")
    assert [(each["code"], each["severity"]) for each in found] == [("job_files_lost", "warning")] * 2 * is_lost


@pytest.mark.parametrize(("folder", "codes"), [("project", ["job_files_lost"]), ("volume", [])])
def test_rke_may_not_rewrite_a_state_file_that_goes_with_the_job(folder, codes, tmp_path, monkeypatch):
    monkeypatch.setattr(mounts, "table", lambda: [mounts.Mount(str(tmp_path / "volume"), "/", "nfs4", "")])
    monkeypatch.setenv("JOB_ID", "7")
    monkeypatch.setenv("AWX_PRIVATE_DATA_DIR", str(tmp_path))
    (tmp_path / folder).mkdir()
    (tmp_path / folder / "cluster.yml").write_text("nodes: [{address: 127.0.0.1, user: u, role: [etcd]}]")
    options = {"rke_config": str(tmp_path / folder / "cluster.yml")}
    cluster, _ = evidence.gather(options, str(tmp_path / "project"), runs_rke=False)
    assert [each["code"] for each in rke1.lasting_state(cluster)] == codes
