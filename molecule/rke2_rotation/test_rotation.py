"""Only for the lab: it uses the stand-in's way to make CAs."""

import re
from collections import Counter

import pytest

NEW_TOKEN = "rotated-since-the-snapshot"
GHOST = '{"apiVersion": "v1", "kind": "Node", "metadata": {"name": "ghost"}}'


def ca(cluster, host):
    return cluster.run(host, f"cat {cluster.data_dir}/agent/server-ca.crt")


@pytest.fixture(scope="module")
def then(cluster):
    return {"token": cluster.run("s1", f"cat {cluster.server_dir}/token").strip(), "ca": ca(cluster, "s1")}


def test_the_cluster_moves_on_after_a_snapshot(cluster, lab, operator, then):
    cluster.write("before")
    lab.kubectl("create", "-f", "-", input=GHOST)
    saved = operator.run("snapshot").expect("saved").report["saved"]
    # The server lists it, and nothing else that we wrote.
    listed = cluster.run("s1", "rke2 etcd-snapshot ls").splitlines()[1:]
    assert [line.split()[1] for line in listed] == [f"file://{saved[0]['path']}"]

    cluster.write("after")
    cluster.kubectl("delete", "node", "ghost")
    cluster.kubectl("delete", "secret", "-n", "kube-system", "a1.node-password.rke2")
    cluster.run("a1", f"rm /etc/rancher/node/password; echo {NEW_TOKEN} >/etc/rancher/rke2/token")
    cluster.run("s1", f"rke2 token rotate --new-token {NEW_TOKEN}")
    cluster.on(cluster.servers, f"sed -i 's/^token: .*/token: {NEW_TOKEN}/' {cluster.config}")
    cluster.systemctl("restart", "s1")
    for command in ("generate-ca", "rotate-ca --force"):
        cluster.run("s1", f"rke2 certificate {command} --path /root/ca")
    cluster.systemctl("restart", *cluster.servers)
    cluster.systemctl("restart", "a1")
    assert ca(cluster, "a1") != then["ca"]


def test_the_restore_needs_the_old_token_survives_a_power_cut_and_shows_no_secret(cluster, lab, operator, then):
    operator.run("restore").expect("blocked", {"token_mismatch"})
    (operator.folder / "token.yml").write_text(f"\ufefflifeboat_token: '{then['token']}'\r\n")
    loud = ("-e", "@token.yml", "-vvv")
    runs = [operator.run("preflight", *loud).expect("passed"), operator.run("restore", *loud).expect("planned")]
    assert {"pki_mismatch", "token_overridden"} <= runs[1].codes("warning")
    assert re.search(r"Nodes +delete ghost\n +forget the old node password of a1\n", runs[1].output)

    command = [*runs[1].printed_command, "-vvv"]
    operator.kill_at(command, "Step 7, join the other members")
    for host in ("s1", "s2"):
        lab.power_off(host)
        lab.power_on(host)
    runs.append(operator.type(command).expect("restored"))
    assert [cluster.read(host) for host in cluster.servers] == ["before"] * 3
    assert (cluster.nodes(), ca(cluster, "a1")) == (["a1", "s1", "s2", "s3"], then["ca"])
    # The configuration still has the new token.
    cluster.systemctl("restart", "s2", "a1")

    def calls(run):
        return Counter(re.findall(r"^<([\d.]+)> SSH: EXEC .*BECOME-SUCCESS", run.output, re.M))

    assert max(calls(runs[0]).values()) == 3
    assert (calls(runs[1]) + calls(runs[2]))[lab.addresses["a1"]] == 4
    stored = [path.read_text() for path in operator.reports.iterdir()]
    stored += cluster.on([*cluster.servers, "a1"], "cat /var/lib/lifeboat/journal.json; journalctl")
    everything = "\n".join([*(run.output for run in runs), *stored])
    node_password = cluster.run("a1", "cat /etc/rancher/node/password").strip()
    secrets = [then["token"].rpartition(":")[2], NEW_TOKEN, node_password, "PRIVATE KEY"]
    assert [secret for secret in secrets if secret in everything] == []
    readable = "find /var/lib/lifeboat /etc/rancher/rke2/config.yaml.d -type f -perm /077"
    assert cluster.on(cluster.servers, readable) == [""] * 3


def test_undo_brings_back_the_new_token_and_cas_and_purge_leaves_nothing(cluster, operator, then):
    operator.apply("undo").expect("undone")
    assert [cluster.read(host) for host in cluster.servers] == ["after"] * 3
    assert ca(cluster, "a1") != then["ca"]
    assert cluster.on([*cluster.servers, "a1"], "find /etc -name '*lifeboat*'") == [""] * 4

    operator.run("verify").expect("verified")
    operator.apply("purge").expect("purged")
    leftovers = f"cd {cluster.server_dir}; ls -d lifeboat db/lifeboat db/etcd-* 2>/dev/null; true"
    assert cluster.on(cluster.servers, leftovers) == [""] * 3
