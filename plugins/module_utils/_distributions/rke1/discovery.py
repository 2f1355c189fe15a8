"""The containers that `rke` has made on this host, for the controller to make sense of."""

from __future__ import annotations

import os

from ..._host import docker, files, processes
from ..._host.environment import parse_flags
from ..._types import Json
from ..settings import COMPONENTS

SSL_FOLDER = "/etc/kubernetes/ssl"
_LABEL = "io.rancher.rke.container.name"
# On these, the root file system is read-only, and `rke` moves its folders.
_PREFIXES = {"Boot2Docker": "/mnt/sda1/rke", "RancherOS": "/opt/rke", "CoreOS": "/opt/rke", "Flatcar": "/opt/rke"}


def _describe(found: Json) -> Json:
    config, pid = found["Config"], found["State"]["Pid"]
    variables = (entry.partition("=")[::2] for entry in config.get("Env") or [])
    return {
        "image": config["Image"],
        "user": (config.get("User") or "").partition(":")[0],
        "flags": parse_flags([found["Path"], *found["Args"]]),
        "environment": {name: value for name, value in variables if name.startswith("ETCD_")},
        "mounts": {os.path.normpath(each["Destination"]): os.path.normpath(each["Source"]) for each in found["Mounts"]},
        "age": processes.age(pid) if docker.is_running(found) else None,
    }


def _prefix(containers: dict[str, Json]) -> str:
    for described in containers.values():
        if source := described["mounts"].get("/etc/kubernetes"):
            return str(source.removesuffix("/etc/kubernetes")) or "/"
    system = (docker.request("GET", "/info") or {}).get("OperatingSystem", "") if docker.runs() else ""
    return next((prefix for name, prefix in _PREFIXES.items() if name in system), "/")


def _running_node() -> str | None:
    """On AWS the container's entry point adds the name, so only the process has it."""
    flags = (parse_flags(processes.command_line(pid)) for pid in processes.named("kubelet"))
    return next((each["hostname-override"] for each in flags if "hostname-override" in each), None)


def collect() -> Json:
    found = {name: docker.container(name) for name in (*COMPONENTS, "kubelet")}
    containers = {
        name: _describe(each) for name, each in found.items() if each and _LABEL in (each["Config"]["Labels"] or {})
    }
    prefix = _prefix(containers)
    return {
        "docker_runs": docker.runs(),
        "containers": containers,
        "node": _running_node() if "kubelet" in containers else None,
        "prefix": prefix,
        "cas": files.read_certificates(os.path.normpath(f"{prefix}{SSL_FOLDER}/kube-ca.pem")),
    }
