"""Looking at the lab's hosts with their own tools, never with the collection's code."""

import json

from tests.lab.commands import wait_for

SERVERS = ("cp1", "cp2", "cp3")
COMPONENTS = "etcd kube-apiserver kube-controller-manager kube-scheduler"


def deployments(lab, host=None):
    """From the watch cache, which is what goes stale."""
    path = "/apis/apps/v1/namespaces/default/deployments?resourceVersion=0"
    return [item["metadata"]["name"] for item in json.loads(lab.kubectl("get", "--raw", path, host=host))["items"]]


def workloads(lab, host):
    """Asks containerd: the API reports whatever status the snapshot holds."""
    names = (pod.partition("-")[0] for pod in lab.running_containers(host))
    return sorted(name for name in names if name in ("before", "after"))


def assert_runs(lab, name, worker="w1", servers=SERVERS):
    """The API servers list this deployment alone, its container runs, and the cluster acts on a change."""
    assert [deployments(lab, server) for server in servers] == [[name]] * len(servers)
    wait_for(f"only {name} to run", lambda: workloads(lab, worker) == [name], 120)
    for replicas in (2, 1):
        lab.kubectl("scale", "deployment", name, f"--replicas={replicas}")
        wait_for(f"{replicas} of {name}", lambda count=replicas: workloads(lab, worker) == [name] * count, 180)


def member_names(lab, host):
    return sorted(member["name"] for member in json.loads(lab.etcdctl(host, "member", "list", "-w", "json"))["members"])


def control_plane_pids(lab, host):
    return lab.run(host, f"pidof {COMPONENTS}", check=False).split()


def fingerprint(lab, hosts):
    """Changes if a service restarts, or anything that a restore touches does."""
    script = (
        f"pidof {COMPONENTS} kubelet; ls -A /var/lib/etcd /etc/kubernetes /etc/systemd/system;"
        "find /var/lib/lifeboat /var/backups /etc/kubernetes/manifests -type f -exec sha256sum {} + | sort"
    )
    return {host: lab.run(host, script, check=False) for host in hosts}
