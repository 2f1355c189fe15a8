"""The restore has run, in converge."""

import base64
import itertools
import json
import re
from collections import Counter

from tests.support.hosts import SERVERS, assert_runs, fingerprint, member_names


def test_the_hosts_have_no_etcd_tools_of_their_own(lab):
    for host in SERVERS:
        assert lab.run(host, "which etcd etcdctl etcdutl; find /var/lib/lifeboat -name 'etcd?tl'", check=False) == ""


def test_objects_and_containers_match_the_snapshot(lab):
    assert_runs(lab, "before")
    value = lab.kubectl("get", "secret", "password", "-o", "jsonpath={.data.value}")
    assert base64.b64decode(value) == b"correct-horse-battery"
    assert member_names(lab, "cp1") == list(SERVERS)


def test_a_drill_uses_the_images_own_servers_and_leaves_only_its_record(lab, operator):
    def production():
        seen = fingerprint(lab, SERVERS)
        return {host: re.sub(r".*/var/lib/lifeboat/(drills|jobs)/.*\n", "", text) for host, text in seen.items()}

    before = production()
    (record,) = operator.run("drill").expect("drilled").report["drills"]
    assert production() == before
    assert (record["own_network"], record["api"]["not_served"]) == (True, [])
    assert record["api"]["secrets_decrypted"] == record["counts"]["secrets"] > 0
    assert record["api"]["objects"] == sum(record["counts"].values())
    assert [json.loads(lab.run(host, "cat /var/lib/lifeboat/drills/*")) for host in SERVERS] == [record] * 3


def test_nothing_is_left_for_other_users_to_read(lab):
    for host in SERVERS:
        assert lab.run(host, "find /var/lib/lifeboat /var/backups/lifeboat -type f -perm /077") == ""


def secrets(lab):
    keys = lab.run("cp1", "cat /etc/kubernetes/pki/*.key /etc/kubernetes/pki/etcd/*.key /var/lib/kubelet/pki/*.pem")
    found = re.findall(r"PRIVATE KEY-----\n(.{40})", keys)
    found += re.findall(r"secret\W+([\w+/]{40})", lab.run("cp1", "cat /etc/kubernetes/enc/enc.yaml"))
    assert len(found) > 10
    return [*found, "PRIVATE KEY", "client-key-data", "correct-horse-battery", "planted-in-a-manifest", "typed-with-e"]


def test_undo_brings_the_change_back_and_shows_no_secret(lab, operator):
    # A kubelet's kubeconfig may hold its key, and a manifest anything.
    lab.run("w1", "echo '# client-key-data: planted-in-a-manifest' >>/etc/kubernetes/kubelet.conf")
    lab.run("cp1", "echo '# planted-in-a-manifest' >>/etc/kubernetes/manifests/kube-scheduler.yaml")
    # It is no part of the cluster, and must outlive the fence.
    lab.run("cp2", "systemd-run --unit=bystander bash -c 'exec -a etcd sleep 3600'")
    loud = ("-vvv", "-e", "vault_password=typed-with-e")
    runs = [operator.run("preflight", *loud).expect("passed"), operator.run("undo", *loud).expect("planned")]
    assert "deployments in default: after" in runs[-1].output
    runs.append(operator.type([*runs[-1].printed_command, *loud, "-e", "lifeboat_agent_batch=1"]).expect("undone"))
    restarts = re.findall(r"^<([\d.]+)> ", runs[-1].output.split("Step 8, restart the")[1], re.M)
    assert len(list(itertools.groupby(restarts))) == 4, "one host after another"
    assert_runs(lab, "after")

    assert lab.run("cp2", "systemctl is-active bystander").strip() == "active"
    module_calls = Counter(re.findall(r"^<([\d.]+)> SSH: EXEC .*BECOME-SUCCESS", runs[0].output, re.M))
    assert [module_calls[lab.addresses[host]] for host in (*SERVERS, "w1")] == [3, 3, 3, 1]
    stored = [path.read_text() for path in operator.reports.iterdir()]
    stored.append(lab.run("cp1", "cat /var/lib/lifeboat/journal.json /var/backups/lifeboat/*.json; journalctl"))
    everything = "\n".join([*(run.output for run in runs), *stored])
    assert [secret for secret in secrets(lab) if secret in everything] == []


def test_purge_frees_what_was_set_aside(lab, operator):
    operator.apply("purge").expect("purged")
    assert [lab.run(host, "ls /var/lib/etcd").split() for host in SERVERS] == [["member"]] * 3
    operator.run("verify").expect("verified")


def test_a_node_that_is_still_ready_does_not_pass_for_a_live_kubelet(lab, operator):
    lab.run("w1", "systemctl stop kubelet")
    operator.run("verify", timeout=10).expect("failed", {"agent_not_restarted", "agent_silent"})
