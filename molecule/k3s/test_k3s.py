"""e1 and e2 have only etcd, and c1 only the control plane. Every `--server` flag names e1."""

import json
import shlex

import pytest

from tests.lab.minio import Minio

UNIT = "/etc/systemd/system/k3s.service"


@pytest.fixture(scope="module")
def minio(cluster, lab, tmp_path_factory):
    with Minio(tmp_path_factory.mktemp("minio"), True, lab.gateway, lab.in_network()) as server:
        settings = {
            "endpoint": server.endpoint.removeprefix("https://"),
            "endpoint-ca": server.ca_file.read_text(),
            "bucket": server.bucket,
            "folder": "k3s",
            "access-key": server.access_key,
            "secret-key": server.secret_key,
        }
        literals = [f"--from-literal=etcd-s3-{name}={value}" for name, value in settings.items()]
        lab.kubectl("create", "secret", "generic", "s3", "-n", "kube-system", *literals)
        cluster.configure(cluster.servers, etcd_s3=True, etcd_s3_config_secret="s3", etcd_snapshot_compress=True)
        yield server


def test_a_restore_that_cannot_work_is_refused_by_name(cluster, operator):
    unit = shlex.quote("[Service]\nExecStart=/bin/sleep infinity")
    agent = "rancher-system-agent"
    cluster.run("e1", f"echo {unit} >/etc/systemd/system/{agent}.service; systemctl start {agent}")
    cluster.configure(["e2"], cluster_domain="other.test")
    operator.run("cluster_reset").expect("blocked", {"rancher_managed", "config_mismatch"})
    cluster.run("e1", f"systemctl stop {agent}")


def test_snapshots_reach_the_bucket_of_the_secret_or_the_run_fails(cluster, operator, minio):
    cluster.write("before")
    run = operator.run("snapshot", "-vvv", snapshot_name="nightly").expect("saved")
    assert [each["url"].rpartition("-")[0] for each in run.report["saved"]] == [
        f"s3://{minio.bucket}/k3s/nightly-{host}" for host in ("e1", "e2")
    ]
    assert all(each["url"].endswith(".zip") for each in run.report["saved"])
    assert minio.secret_key not in run.output
    assert "s3_secret_only" in operator.run("preflight").expect("passed").codes("warning")


def test_servers_that_could_not_use_what_the_snapshot_brings_back_block_it(cluster, operator, minio):
    extra = f"{cluster.config}.d/95-changed.yaml"
    cluster.run("e2", f"echo 'agent-token: added-later' >{extra}; sed -i /secrets-encryption/d {UNIT}")
    operator.run("preflight").expect("blocked", {"token_mismatch", "encryption_key_missing", "config_mismatch"})
    cluster.run("e2", f"rm {extra}; sed -i 's/ server / server --secrets-encryption /' {UNIT}; systemctl daemon-reload")


def test_an_upload_that_fails_leaves_the_servers_own_command_green_and_ours_red(cluster, operator, minio):
    # MinIO has the bucket, but takes no name that long.
    settings = minio.settings(prefix="x" * 300)
    flags = {"endpoint": minio.endpoint.removeprefix("https://"), "bucket": minio.bucket, "folder": settings["prefix"]}
    flags.update({"access-key": minio.access_key, "secret-key": minio.secret_key, "skip-ssl-verify": "true"})
    assert cluster.save_by_hand("e1", " ".join(f"--etcd-s3-{name}={value}" for name, value in flags.items()))
    failed = operator.run("snapshot", "-e", json.dumps({"lifeboat_s3": {"prefix": settings["prefix"]}}))
    assert (failed.outcome, [each["url"] for each in failed.report["saved"]]) == ("failed", [None, None])
    assert len(list(minio.root.glob(f"data/{minio.bucket}/*"))) == 1


def test_in_an_outage_the_bucket_needs_lifeboat_s3_and_a_failed_reset_is_not_retried(cluster, operator, minio):
    cluster.write("after")
    cluster.systemctl("stop", *cluster.servers)
    cluster.on(["e1", "e2"], f"rm -r {cluster.server_dir}/db/snapshots")
    operator.run("restore").expect("blocked", {"snapshot_missing"})
    settings = minio.settings(prefix="k3s", aws_ca_bundle=minio.ca_file.read_text())
    (operator.folder / "s3.json").write_text(json.dumps({"lifeboat_s3": settings}))
    command = operator.run("restore", "-e", "@s3.json", snapshot="nightly").expect("planned").printed_command

    # Whoever stops a reset half-way gets exit code 0.
    watcher = f"until [ -e {cluster.server_dir}/db/reset-flag ]; do sleep 0.02; done; pkill -f '^[^ ]*k3s server'"
    cluster.run("e1", f"systemd-run sh -c {shlex.quote(watcher)}")
    failed = operator.type(command).expect("failed", {"reset_failed"})
    assert "ended with 0 and no success" in failed.output
    assert cluster.on(cluster.servers, "pgrep embedded", check=False) == [""] * 3

    operator.type(command).expect("restored")
    assert (cluster.read(), cluster.members("e2")) == ("before", ["e1", "e2"])
    assert cluster.temporary_files(cluster.servers) == []


def test_a_cluster_reset_goes_on_without_the_first_server(cluster, lab, operator):
    cluster.write("latest")
    lab.power_off("e1")
    reset = operator.apply("cluster_reset", powered_off="e1").expect("reset")
    assert {"server_url_stale", "member_unfenced"} <= reset.codes("warning")
    assert (reset.report["seed"], cluster.members("e2"), cluster.read()) == ("e2", ["e2"], "latest")
    cluster.write("writable")
