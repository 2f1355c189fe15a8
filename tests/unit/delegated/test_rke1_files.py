import json
import shlex

import pytest
from ansible_collections.lifeboat.kube.plugins.module_utils._errors import LifeboatError
from ansible_collections.lifeboat.kube.plugins.plugin_utils._evidence import rke1_layout
from ansible_collections.lifeboat.kube.plugins.plugin_utils._rke import state_file
from ansible_collections.lifeboat.kube.plugins.plugin_utils._rke.config import Config
from ansible_collections.lifeboat.kube.plugins.plugin_utils._rke.process import Rke

from tests.lab.pki import Authority

CLUSTER = """\
ssh_key_path: keys/id
prefix_path: /opt/rke
bastion_host: {address: 192.0.2.9, user: hop}
nodes:
  - address: Node1.example.test
    internal_address: 192.0.2.1
    user: rke
    port: 2222
    role: [etcd, controlplane]
  - {address: 192.0.2.2, hostname_override: W1, user: rke, role: [worker]}
services:
  etcd:
    backup_config:
      s3backupconfig: {bucket_name: b, folder: prod, access_key: AKIAEXAMPLE, secret_key: 12345}
"""


def config(tmp_path, text=CLUSTER, encoding="utf-8"):
    (tmp_path / "prod.v1.yaml").write_bytes(text.encode(encoding))
    return Config(str(tmp_path / "prod.v1.yaml"))


@pytest.mark.parametrize(("newline", "encoding"), [("\n", "utf-8"), ("\r\n", "utf-8-sig"), ("\r\n", "utf-16")])
def test_cluster_yml_is_read_with_rkes_defaults(tmp_path, newline, encoding):
    read = config(tmp_path, CLUSTER.replace("\n", newline), encoding)
    assert [(node["name"], node["internal_address"]) for node in read.nodes] == [
        ("node1.example.test", "192.0.2.1"),
        ("w1", "192.0.2.2"),
    ]
    assert read.state_path == str(tmp_path / "prod.v1.rkestate")
    first, second = read.inventory()
    assert (first["port"], second["port"], second["key_file"]) == ("2222", "22", str(tmp_path / "keys/id"))
    assert shlex.split(first["ssh_arguments"])[1].startswith(f"ProxyCommand=ssh -i {tmp_path}/keys/id -p 22 -l hop ")
    assert [read.s3()[name] for name in ("endpoint_url", "prefix", "secret_key")] == [
        "s3.amazonaws.com",
        "prod",
        "12345",
    ]


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("", "missing or empty"),
        ("- a", "no list of nodes"),
        ("nodes: [{user: a}]", "no list of nodes"),
        ("nodes: [{address: a, role: etcd}]", "a role that is not a list"),
        ("nodes: [{address: a, role: [worker]}]", "no node with the role etcd"),
        ("nodes: [secret_key: hunter2", "not valid YAML"),
    ],
)
def test_what_is_no_cluster_yml_is_refused_without_quoting_it(tmp_path, text, problem):
    with pytest.raises(LifeboatError, match=problem) as raised:
        config(tmp_path, text)
    assert (raised.value.code, "hunter2" in raised.value.message) == ("config_invalid", False)


def test_a_wiped_hosts_layout_comes_from_cluster_yml(tmp_path):
    nodes = config(tmp_path).nodes
    node = rke1_layout.node_of(nodes, ["192.0.2.1"], ["w1"])
    raw = {"hostname": "x", "rke1": {"containers": {}, "prefix": "/", "cas": [], "node": None}}
    cluster = {"prefix": "/opt/rke/", "state": {"cas": ["ab"]}}
    layout = rke1_layout.describe(raw, {"state_dir": "/s", "snapshot_dir": None}, cluster, node)
    assert (layout["etcd"]["data_dir"], layout["snapshot_dir"]) == ("/opt/rke/var/lib/etcd", "/opt/rke/etcd-snapshots")
    assert layout["etcd"]["endpoint"]["key"] == "/opt/rke/etc/kubernetes/ssl/kube-etcd-192-0-2-1-key.pem"
    assert (layout["etcd"]["name"], layout["kubelet"]["cas"]) == ("etcd-node1.example.test", ["ab"])


def test_cluster_yml_can_overrule_the_version_and_the_keys_and_name_files_that_rke_wipes(tmp_path):
    more = """\
  kube-api:
    extra_args: {oidc-ca-file: /etc/kubernetes/ssl/oidc.pem, client-ca-file: /etc/kubernetes/ssl/kube-ca.pem, v: 2}
    extra_binds: ["/opt/rke/etc/kubernetes/mine:/mine:ro", "/srv/safe:/etc/kubernetes/safe"]
    secrets_encryption_config: {enabled: true, custom_config: {resources: []}}
  kubelet: {extra_args: {config: /etc/kubernetes/safe/kubelet.yaml}, extra_binds: ["/srv/safe:/etc/kubernetes/safe"]}
kubernetes_version: v1.30.5-rancher1-1
system_images: {kubernetes: "mirror.example.test:5000/hyperkube:v1.28.2-rancher1"}
"""
    read = config(tmp_path, CLUSTER + more)
    assert read.wiped_files() == ["/etc/kubernetes/ssl/oidc.pem", "/opt/rke/etc/kubernetes/mine"]
    assert (read.kubernetes_version(), read.custom_keys()) == ("v1.28.2-rancher1", '{"resources": []}')
    assert (config(tmp_path).kubernetes_version(), config(tmp_path).custom_keys()) == (None, None)


def state(**ca):
    return json.dumps({"desiredState": {"certificatesBundle": {"kube-ca": ca}}})


def test_a_state_file_is_usable_only_with_a_live_ca_and_its_key(monkeypatch):
    own = Authority("kube-ca").own
    whole = state(certificatePEM=own.cert, keyPEM=own.key)
    found = state_file.examine(whole, [(b"/registry/secrets/a", b"k8s:enc:aescbc:v1:key1:data")])
    assert (found["problem"], len(found["cas"]), found["keys"][0]["verdict"]) == (None, 1, "missing")
    problems = {None: "missing", whole[:-1]: "damaged", "[]": "damaged", state(): "no CA"}
    for text, problem in {**problems, state(certificatePEM=own.cert): "custom certificates"}.items():
        assert problem in state_file.examine(text, [])["problem"]
    monkeypatch.setattr(state_file.time, "time", lambda: 1e10)
    assert "expired" in state_file.examine(whole, [])["problem"]


def restore_with(tmp_path, script):
    """script stands for rke, of which only the output and the exit code matter here."""
    (tmp_path / "rke").write_text(f"#!/bin/sh\necho rewritten >prod.v1.rkestate\n{script}\n")
    (tmp_path / "rke").chmod(0o755)
    (tmp_path / "prod.v1.rkestate").write_text("today")
    program = {"path": str(tmp_path / "rke"), "takes_local_state": True}
    return Rke(config(tmp_path).path, program, "plan", 10).restore("name", "proved", ["192.0.2.2"], print)


@pytest.mark.parametrize(
    ("script", "says", "left"),
    [
        ("printf 'FATA[0001] bad key AKIAEXAMPLE'; exit 1", r"with 1: bad key \(key\) It had not yet deleted", "today"),
        ("echo Cleaning old kubernetes cluster; exit 1", "It had begun to remove", "rewritten\n"),
        ("echo 'Removing host [192.0.2.1] from node lists'; exec sleep 60", "could not reach 192.0.2.1", "today"),
    ],
)
def test_a_failed_rke_leaves_the_state_file_that_fits_the_cluster(tmp_path, script, says, left):
    with pytest.raises(LifeboatError, match=says):
        restore_with(tmp_path, script)
    assert (tmp_path / "prod.v1.rkestate").read_text() == left
    assert (tmp_path / ".lifeboat/operations/plan/prod.v1.rkestate").read_text() == "today"


def test_a_worker_that_may_be_dropped_does_not_undo_a_finished_restore(tmp_path):
    script = "echo 'Removing host [192.0.2.2] from node lists'; echo 'Finished restoring snapshot [name]'; exit 1"
    assert restore_with(tmp_path, script)["state_copy"].endswith("prod.v1.rkestate")
