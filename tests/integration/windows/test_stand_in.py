"""The stand-in's kubelet against a real API server."""

import json

from tests.lab import tools
from tests.lab.commands import wait_for
from tests.lab.loopback import LoopbackCluster
from tests.lab.windows import WindowsHost


def test_a_kubelet_whose_lease_was_replaced_is_silent_until_it_restarts(tmp_path, powershell):
    with tools.require(LoopbackCluster, tmp_path / "cluster", members=1) as cluster:
        kubectl = [tools.kubernetes_bin() / "kubectl", "--kubeconfig", cluster.kubeconfig, "--cache-dir", tmp_path]
        lease = ("lease", "win1", "--namespace=kube-node-lease")

        def renewed():
            return cluster.kubectl("get", *lease, "-ojsonpath={.spec.renewTime}")

        with WindowsHost(tmp_path, "win1", kubectl) as host:
            first = wait_for("a Lease", renewed, 30)
            wait_for("a renewal", lambda: renewed() != first, 30, interval=1)
            node = json.loads(cluster.kubectl("get", "node", "win1", "-ojson"))
            assert node["metadata"]["labels"]["kubernetes.io/os"] == "windows"
            assert node["status"]["conditions"][0]["status"] == "True"

            cluster.kubectl("patch", *lease, "--type=merge", "-p", json.dumps({"spec": {"renewTime": first}}))
            wait_for("the kubelet to give up", host.stuck, 30)
            assert renewed() == first
            assert "result" in powershell("Invoke-Restart", {"timeout": 30, "steady": 0}, on=host)[0]
            wait_for("a renewal", lambda: renewed() != first, 30, interval=1)
