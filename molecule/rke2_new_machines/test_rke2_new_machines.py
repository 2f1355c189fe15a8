"""s1 and s2 come back as they were. s3 comes back under another name and at another address."""

import pytest

from tests.lab.minio import Minio
from tests.support import bundles


@pytest.fixture
def minio(lab, tmp_path):
    if not lab:
        pytest.skip("it destroys every server")
    with Minio(tmp_path / "minio", False, lab.gateway, lab.in_network()) as server:
        yield server


def destroy(cluster):
    cluster.on(cluster.servers, "systemctl --quiet disable rke2-server")
    cluster.kill_all(*cluster.servers)
    cluster.on(cluster.servers, f"rm -rf {cluster.data_dir} /etc/rancher /var/lib/rancher /var/lib/lifeboat")


def test_the_cluster_comes_back_from_s3_and_the_bundle_alone(cluster, lab, operator, minio, tmp_path):
    key = tmp_path / "key.txt"
    given = bundles.variables(tmp_path / "s3.json", s3=minio.settings(), bundle_identity=str(key))
    password = cluster.run("s1", f"cat {cluster.server_dir}/token").strip().rpartition(":")[2]
    cluster.write("before")
    saved = operator.run("snapshot", *given, bundle_recipients=bundles.new_key(key)).expect("saved")
    assert [each["url"].endswith(".bundle.age") for each in saved.report["bundles"]] == [True] * 3

    destroy(cluster)
    subnet = lab.addresses["s3"].rpartition(".")[0]
    moved = f"{subnet}.143"
    cluster.run("s3", f"hostname s3-new && ip address add {moved}/24 dev eth0")
    # etcd refuses a peer that calls from an address which its certificate does not name.
    cluster.run("s3", f"ip route replace {subnet}.0/24 dev eth0 src {moved}")
    plan = operator.run("restore", "-vvv", *given, new="s1,s2,s3", replaces=f"s3=s3@{moved}").expect("planned")
    assert cluster.on(cluster.servers, f"ls -d /etc/rancher {cluster.data_dir}", check=False) == [""] * 3
    assert "host_replaced" in plan.codes("warning")
    assert password not in plan.output

    operator.kill_at(plan.printed_command, "Step 2, lock the first server")
    cluster.on(cluster.servers, "systemctl start rke2-server", check=False)
    assert cluster.on(cluster.servers, f"ls -d {cluster.server_dir}/db", check=False) == [""] * 3

    restored = operator.type([*plan.printed_command, "-vvv"]).expect("restored")
    assert restored.plan_id == plan.plan_id
    assert password not in restored.output
    assert [cluster.read(host) for host in cluster.servers] == ["before"] * 3
    assert cluster.members("s1") == ["s1", "s2", "s3-new"]
    assert cluster.nodes() == ["a1", "s1", "s2", "s3-new"]
    assert f"node-ip: {moved}\n" in cluster.run("s3", f"cat {cluster.config}")
    assert cluster.on(cluster.servers, "systemctl is-enabled rke2-server") == ["enabled\n"] * 3
    assert cluster.temporary_files(cluster.servers) == []
