"""lifeboat_s3 on plain etcd, with a real MinIO."""

import hashlib
import json
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.lab.minio import Minio
from tests.support.loopback import keys, put


@pytest.fixture
def minio(tmp_path):
    with Minio(tmp_path / "minio", tls=True) as server:
        yield server


def vaulted(operator, settings):
    """Arguments that give the settings as users keep them: with the secret key in Ansible Vault."""
    password = operator.folder / "vault-password"
    password.write_text("open sesame")
    command = ["ansible-vault", "encrypt_string", "--vault-password-file", str(password), settings.pop("secret_key")]
    sealed = subprocess.run(command, env=operator.environment, input="", text=True, capture_output=True, check=True)
    lines = ["lifeboat_s3:", *(f"  {name}: {json.dumps(value)}" for name, value in settings.items())]
    (operator.folder / "s3.yml").write_text("\n".join([*lines, f"  secret_key: {sealed.stdout}"]))
    return "-e", "@s3.yml", "--vault-password-file", str(password), "-vvv"


def test_a_snapshot_goes_to_the_bucket_and_comes_back_when_the_hosts_have_lost_theirs(start, minio):
    cluster, operator = start(members=2)
    s3, client = vaulted(operator, minio.settings(prefix="prod")), minio.client()
    put(cluster, kept=1)
    runs = [operator.run("snapshot", *s3).expect("saved")]
    for saved in runs[0].report["saved"]:
        key = f"prod/{Path(saved['path']).name}"
        assert saved["url"] == f"s3://{minio.bucket}/{key}"
        stored = client.get_object(Bucket=minio.bucket, Key=key)["Body"].read()
        assert hashlib.sha256(stored).hexdigest() == saved["sha256"]
        shutil.rmtree(Path(saved["path"]).parent)
    # Newer, but in another folder, of another cluster, or no snapshot.
    client.put_object(Bucket=minio.bucket, Key="prod2/other.db", Body=b"x")
    client.put_object(Bucket=minio.bucket, Key="prod/theirs.db", Body=b"x", Metadata={"lifeboat-cluster": "other"})
    client.put_object(Bucket=minio.bucket, Key="prod/notes.txt", Body=b"x")
    put(cluster, kept=2)

    runs.append(operator.run("preflight", *s3).expect("passed"))
    assert list(cluster.root.glob("*/var/lib/lifeboat/cache")) == []
    damaged = operator.run("restore", *s3, snapshot=f"s3://{minio.bucket}/prod/theirs.db")
    assert "s3://" in damaged.expect("blocked", {"snapshot_corrupt"}).findings("blocker")[0]["message"]
    runs.append(operator.run("restore", *s3).expect("planned"))
    assert f"lifeboat_snapshot={runs[0].report['saved'][1]['url']}" in runs[-1].printed_command
    runs.append(operator.type([*runs[-1].printed_command, "-vvv"]).expect("restored"))
    assert keys(cluster) == {"/app/kept": "1"}
    assert list(cluster.root.glob("*/var/lib/lifeboat/cache")) == []

    stored = [*operator.reports.iterdir(), *cluster.root.glob("*/var/lib/lifeboat/journal.json")]
    everything = "".join([*(run.output for run in runs), *(path.read_text() for path in stored)])
    assert (minio.secret_key in everything, minio.access_key in everything) == (False, False)


def test_a_failed_upload_fails_the_run_and_a_local_restore_does_not_need_the_bucket(start, minio):
    _, operator = start(members=1)

    def run(runbook, settings, **variables):
        return operator.run(runbook, "-e", json.dumps({"lifeboat_s3": settings}), **variables)

    wrong = minio.settings(secret_key="typed-with-e")
    failed = run("snapshot", wrong).expect("failed", {"s3_denied"})
    assert [(Path(each["path"]).is_file(), each["url"]) for each in failed.report["saved"]] == [(True, None)]
    assert "s3_denied" in run("preflight", wrong).expect("passed").codes("warning")
    plan = run("restore", wrong).expect("planned")
    assert ("s3_denied" in plan.output, "typed-with-e" in plan.output) == (False, False)
    assert "-e lifeboat_s3=..." in plan.output
    assert "Did you mean bucket?" in run("snapshot", {"buckett": "x"}).expect("blocked", {"variable_invalid"}).output
    operator.run("restore", snapshot="s3://snapshots/a.db").expect("blocked", {"s3_settings_invalid"})
