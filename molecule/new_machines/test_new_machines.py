"""cp1 comes back as it was, cp2 under another name and at another address, and cp3 not at all."""

import base64

import pytest

from tests.lab.commands import each
from tests.lab.minio import Minio
from tests.support import bundles

WIPE = """
ctr -n k8s.io containers list -q | xargs -r ctr -n k8s.io containers delete
systemctl restart containerd
rm -rf /etc/kubernetes /var/lib/kubelet/* /var/lib/etcd /var/lib/lifeboat /var/backups/lifeboat /root/kubeadm.yaml
"""


def destroy(lab, host):
    """The programs, the units and the images stay."""
    lab.run(host, "systemctl --quiet disable kubelet")
    lab.power_off(host)
    lab.power_on(host)
    lab.run(host, WIPE)


@pytest.fixture
def minio(lab, tmp_path):
    if not lab:
        pytest.skip("it destroys every server")
    with Minio(tmp_path / "minio", False, lab.gateway, lab.in_network()) as server:
        yield server


def test_the_cluster_comes_back_from_s3_and_the_bundle_alone(lab, operator, minio, tmp_path):
    key = tmp_path / "key.txt"
    given = bundles.variables(tmp_path / "s3.json", s3=minio.settings(), bundle_identity=str(key))
    lab.kubectl("create", "secret", "generic", "precious", "--from-literal=value=before")
    saved = operator.run("snapshot", *given, bundle_recipients=bundles.new_key(key)).expect("saved")
    bundles.copy_from(lab, saved.report["bundles"][0], tmp_path / "local.age")
    manifest = bundles.unpack(tmp_path / "local.age", key, tmp_path / "by-hand")
    assert [server["name"] for server in manifest["servers"]] == ["cp1", "cp2", "cp3"]

    lab.power_off("cp3")
    each(lambda host: destroy(lab, host), ["cp1", "cp2"])
    subnet = lab.addresses["cp2"].rpartition(".")[0]
    moved = f"{subnet}.112"
    lab.run("cp2", f"hostname cp2-new && ip address add {moved}/24 dev eth0")
    # etcd refuses a peer that calls from an address which its certificate does not name.
    lab.run("cp2", f"ip route replace {subnet}.0/24 dev eth0 src {moved}")
    plan = operator.run("restore", *given, new="cp1,cp2", replaces=f"cp2=cp2@{moved}", powered_off="cp3")
    plan.expect("planned")
    assert lab.run("cp1", "ls -d /etc/kubernetes", check=False) == ""

    operator.type(plan.printed_command).expect("restored")
    secret = lab.kubectl("get", "secret", "precious", "-o", "jsonpath={.data.value}", host="cp1")
    assert base64.b64decode(secret) == b"before"
    assert f"https://{moved}:2380" in lab.etcdctl("cp1", "member", "list")
    assert moved in lab.kubectl("get", "node", "cp2-new", "-o", "wide", host="cp1")
    assert lab.run("cp2", "systemctl is-enabled kubelet") == "enabled\n"
