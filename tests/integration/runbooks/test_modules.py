"""The public modules, called from a playbook, and the etcd client against etcdctl."""

import base64
import hashlib
import json
import random

import pytest
from ansible_collections.lifeboat.kube.plugins.module_utils._etcd import client, data_dir, grpc
from ansible_collections.lifeboat.kube.plugins.module_utils._etcd.grpc import EtcdError

from tests.support.modules import call, codes

MANIFEST = """\
apiVersion: v1
kind: Pod
metadata: {name: etcd}
spec:
  containers:
  - name: etcd
    image: registry.example:5000/etcd:3.6.4-0
    command: [etcd, --name, cp1, --data-dir=/var/lib/etcd/, "--listen-client-urls=https://127.0.0.1:1"]
    env: [{name: ETCDCTL_PASSWORD, value: hunter2}]
    volumeMounts: [{name: data, mountPath: /var/lib/etcd}]
  volumes: [{name: data, hostPath: {path: /mnt/fast/etcd}}]
"""


def test_etcd_probe_info(start, tmp_path):
    (ours, _), (theirs, _), (plain, _) = start(members=1), start(members=1), start(members=1, tls=False)
    (old, _), (stopped, _) = start(members=1, etcd_version="3.4"), start(members=1)
    stopped.members[0].systemctl("stop", "etcd")
    urls = [cluster.members[0].peer_url for cluster in (ours, theirs, plain, stopped)]
    ports = [int(url.rpartition(":")[2]) for url in (urls[3], old.members[0].client_url)]
    with_ca, without_ca, by_ports, no_file, bad_address = call(
        tmp_path,
        "etcd_probe_info",
        {"addresses": urls, "ca_cert": ours.etcd_ca},
        {"addresses": urls},
        {"addresses": "127.0.0.1", "ports": ports, "ca_cert": old.etcd_ca},
        {"addresses": urls, "ca_cert": tmp_path / "nothing"},
        {"addresses": ["127.0.0.1:port"]},
    )
    assert [with_ca["states"][url] for url in urls] == ["running", "foreign", "foreign", "refused"]
    assert codes(with_ca) == [("member_running", "blocker")]
    assert [without_ca["states"][url] for url in urls] == ["running", "running", "running", "refused"]
    assert by_ports["states"] == {"127.0.0.1": "running"}
    assert ("ca_cert" in no_file["msg"], "host:port" in bad_address["msg"]) == (True, True)


def test_snapshot_dir_info(tmp_path):
    (tmp_path / "real").mkdir()
    (tmp_path / "file").touch()
    for name, target in {"link": "hop", "hop": tmp_path / "real", "dangling": "/mnt/absent", "loop": "loop"}.items():
        (tmp_path / name).symlink_to(target)
    missing, link = "snapshot_dir_missing", ("snapshot_dir_symlink", "info")
    expected = {
        "real": [],
        "link": [link],
        "link/new": [link, (missing, "info")],
        "absent/new": [(missing, "blocker")],
        "dangling": [(missing, "blocker")],
        "loop": [(missing, "blocker")],
        "file": [(missing, "blocker")],
    }
    results = dict(
        zip(expected, call(tmp_path, "snapshot_dir_info", *({"path": tmp_path / name} for name in expected)))
    )
    assert {name: codes(result) for name, result in results.items()} == expected
    assert (results["link"]["resolved"], len(results["link"]["links"])) == (str(tmp_path / "real"), 2)


def test_node_info_from_a_file_alone_however_it_was_saved(tmp_path):
    nowhere = "http://127.0.0.1:1"
    texts = {
        "a/etcd.yaml": MANIFEST.encode(),
        "b/etcd.yaml": MANIFEST.replace("\n", "\r\n").encode("utf-8-sig"),
        "c/etcd.yaml": MANIFEST.encode("utf-16"),
        "etcd.env": f'ETCD_NAME=cp1\r\nETCD_DATA_DIR="/mnt/fast/etcd"\r\nETCD_LISTEN_CLIENT_URLS={nowhere}'.encode(
            "utf-8-sig"
        ),
        "etcd.yml": f"name: cp1\ndata-dir: /mnt/fast/etcd\nlisten-client-urls: {nowhere}".encode(),
        "twice/etcd.yaml": MANIFEST.encode(),
        "broken/etcd.yaml": MANIFEST.replace("hunter2}]", "hunter2").encode(),
        "unmounted/etcd.yaml": MANIFEST.replace("mountPath: /var/lib/etcd", "mountPath: /other").encode(),
    }
    for name, content in {**texts, "twice/etcd.yaml.bak": MANIFEST.encode()}.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(content)
    folders = {"state_dir": tmp_path / "state", "snapshot_dir": tmp_path, "kubernetes_dir": tmp_path}
    results = call(tmp_path, "node_info", *({"config_file": tmp_path / name, **folders} for name in [*texts, "absent"]))
    for result, distribution in zip(results, ["kubeadm"] * 3 + ["etcd"] * 2):
        facts = [result[name] for name in ("distribution", "roles", "node_name", "data_dir", "findings")]
        assert facts == [distribution, ["etcd"], "cp1", "/mnt/fast/etcd", []]
    assert [codes(result)[0][0] for result in results[5:]] == ["manifest_duplicate", *["config_invalid"] * 3]


@pytest.mark.parametrize(("version", "tls"), [("3.4", True), ("3.5", True), ("3.5", False)])
def test_the_client_agrees_with_etcdctl(start, monkeypatch, version, tls):
    cluster, _ = start(members=1, etcd_version=version, tls=tls)
    host, rng = cluster.members[0], random.Random(version)
    credentials = {"ca": str(cluster.etcd_ca), "cert": str(cluster.etcd_cert), "key": str(cluster.etcd_key)}
    etcd = client.Etcd({"url": host.client_url, **credentials})
    monkeypatch.setattr(client, "_KEYS_PER_PAGE", 7)
    monkeypatch.setattr(grpc, "_WINDOW", 1 << 17)
    for _ in range(100):
        key = rng.randbytes(1) + b"/key"
        etcd.delete(key) if rng.random() < 0.2 else etcd.put(key, rng.randbytes(rng.choice([0, 10, 40_000])))

    listed = json.loads(cluster.etcdctl("get", "", "--from-key", "-w", "json"))
    entries = {base64.b64decode(each["key"]): each for each in listed["kvs"]}
    assert etcd.index() == {key: (e["create_revision"], e["mod_revision"], e["version"]) for key, e in entries.items()}
    assert dict(etcd.values(b"")) == {key: base64.b64decode(each.get("value", "")) for key, each in entries.items()}
    assert etcd.hash()["hash"] == json.loads(cluster.etcdctl("endpoint", "hashkv", "-w", "json"))[0]["HashKV"]["hash"]
    identity = {name: f"{listed['header'][name]:x}" for name in ("cluster_id", "member_id")}
    assert etcd.status().items() > identity.items()
    assert data_dir.identity(str(host.data_dir / "member/wal")) == identity
    snapshot = b"".join(etcd.snapshot())
    assert hashlib.sha256(snapshot[:-32]).digest() == snapshot[-32:]
    with pytest.raises(EtcdError, match="required revision is a future revision"):
        etcd.index(revision=10**9)
