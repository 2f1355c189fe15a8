"""What the API server sees of a Windows kubelet: a Node and a Lease."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from datetime import datetime, timezone

from tests.lab.commands import run
from tests.lab.errors import LabError
from tests.lab.tools import KUBERNETES_VERSION


def _now(pattern: str = "%Y-%m-%dT%H:%M:%S.%fZ") -> str:
    return datetime.now(timezone.utc).strftime(pattern)


class Heartbeat:
    """One kubelet process's. Once it has lost the API server or seen its Lease go back, it never posts again."""

    def __init__(self, kubectl: Callable[[], Sequence[object]], name: str, address: str, boot_id: str) -> None:
        self._prefix = kubectl
        self._name = name
        self._address = address
        self._boot_id = boot_id
        self._version: str | None = None
        self.stuck = False

    def beat(self) -> None:
        if self.stuck:
            return
        try:
            self._version = self._renew() if self._version else self._register()
        except (LabError, OSError):
            self.stuck = self._version is not None

    def _kubectl(self, *args: str, input: str | None = None) -> str:
        return run(*self._prefix(), *args, "--request-timeout=20s", input=input, timeout=60)

    def _apply(self, kind: str, version: str, metadata: dict, spec: dict) -> str:
        body = {"apiVersion": version, "kind": kind, "metadata": {"name": self._name, **metadata}, "spec": spec}
        options = ["--server-side", "--force-conflicts", "--validate=false", "-ojsonpath={.metadata.resourceVersion}"]
        return self._kubectl("apply", *options, "-f", "-", input=json.dumps(body))

    def _register(self) -> str:
        labels = {"kubernetes.io/os": "windows", "kubernetes.io/hostname": self._name}
        self._apply("Node", "v1", {"labels": labels}, {})
        now = _now("%Y-%m-%dT%H:%M:%SZ")
        ready = {"type": "Ready", "status": "True", "reason": "KubeletReady"}
        status = {
            "addresses": [
                {"type": "InternalIP", "address": self._address},
                {"type": "Hostname", "address": self._name},
            ],
            "conditions": [{**ready, "lastHeartbeatTime": now, "lastTransitionTime": now}],
            "nodeInfo": {
                "architecture": "amd64",
                "bootID": self._boot_id,
                "kubeletVersion": f"v{KUBERNETES_VERSION}+rke2r1",
                "operatingSystem": "windows",
                "osImage": "Windows Server 2022 Datacenter",
            },
        }
        self._kubectl(
            "patch", "node", self._name, "--subresource=status", "--type=merge", "-p", json.dumps({"status": status})
        )
        lease = {"holderIdentity": self._name, "leaseDurationSeconds": 40, "renewTime": _now()}
        return self._apply("Lease", "coordination.k8s.io/v1", {"namespace": "kube-node-lease"}, lease)

    def _renew(self) -> str:
        # After a restore the Lease has an earlier version, and this is refused.
        patch = json.dumps({"metadata": {"resourceVersion": self._version}, "spec": {"renewTime": _now()}})
        options = ["--namespace=kube-node-lease", "--type=merge", "-ojsonpath={.metadata.resourceVersion}"]
        return self._kubectl("patch", "lease", self._name, *options, "-p", patch)
