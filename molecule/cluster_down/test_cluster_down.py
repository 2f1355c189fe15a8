"""With no etcd running to take the tools from, cp1 has ctr, cp2 has crictl alone, and cp3 has both."""

from tests.lab.commands import wait_for
from tests.support.hosts import SERVERS, assert_runs, deployments, member_names

# No crictl can be installed here. Like upstream's, `inspecti` fails for an image that is absent.
CRICTL = """#!/bin/sh
[ "$1" = inspecti ] || exit 2
/opt/ctr -n k8s.io images ls -q | grep -Fx "$2" || { echo "no such image \\"$2\\" present" >&2; exit 1; }
"""


def test_the_servers_are_restored_and_the_dead_worker_is_named(lab, operator):
    for host in ("cp2", "cp3"):
        lab.run(
            host, "cp /usr/bin/ctr /opt/ctr; cat >/usr/local/bin/crictl; chmod +x /usr/local/bin/crictl", input=CRICTL
        )
    lab.run("cp2", "rm /usr/bin/ctr")
    for host in SERVERS:
        lab.run(
            host, "pkill -STOP -x etcd; dd if=/dev/urandom of=/var/lib/etcd/member/snap/db bs=4k count=4 conv=notrunc"
        )
    for host in SERVERS:
        lab.run(host, "pkill -KILL -x etcd")
    lab.power_off("w1")
    wait_for("etcd to be down", lambda: not any(lab.run(host, "pidof etcd", check=False) for host in SERVERS), 60)

    failed = operator.apply("restore", timeout=120).expect("failed", {"agent_not_restarted"})
    assert [each["host"] for each in failed.findings("blocker")] == ["w1"]
    assert deployments(lab) == ["before"]
    assert lab.run("cp1", "grep -c /var/lib/lifeboat /proc/mounts", check=False).strip() == "0"
    assert "lifeboat" not in lab.run("cp2", "ls /etc/kubernetes/manifests")

    lab.power_on("w1")
    operator.type(failed.printed_command).expect("restored")
    assert_runs(lab, "before")


def test_a_cluster_reset_goes_on_with_the_one_server_that_is_left(lab, operator):
    lab.kubectl("create", "configmap", "latest")
    for host in ("cp1", "cp3"):
        lab.power_off(host)
    operator.apply("cluster_reset", powered_off="cp1,cp3").expect("reset")
    assert member_names(lab, "cp2") == ["cp2"]
    assert "latest" in lab.kubectl("delete", "configmap", "latest")
