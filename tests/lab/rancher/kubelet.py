"""Plays the scheduler and the kubelet of one node. Pods run nothing, but a stand-in can act for them."""

from __future__ import annotations

import ssl
import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from http.server import ThreadingHTTPServer
from pathlib import Path

from tests.lab.commands import wait_for
from tests.lab.pki import Authority
from tests.lab.rancher.api import Api, ApiError, Json, path
from tests.lab.rancher.logs import Log, handler
from tests.lab.rancher.loop import Loop
from tests.lab.rancher.objects import new, timestamp

NODE = "lab"


class Kubelet:
    """`programs` and `logs` are keyed by the namespace and the name of a pod's first container.

    A program is called over and over with its newest pod. It runs in the kubelet's own thread, so a pod is Ready
    only after the first call, and is gone only after the last.
    """

    def __init__(self, api: Api, authority: Authority, folder: Path) -> None:
        self.programs: dict[tuple[str, str], Callable[[Json], object]] = {}
        self.logs: dict[tuple[str, str], Log] = {}
        self.running: set[tuple[str, str]] = set()
        self._api = api
        self._pair = (folder / "kubelet.crt", folder / "kubelet.key")
        authority.issue(NODE, serves=["127.0.0.1"], client=False).save(*self._pair)

    def __enter__(self) -> Kubelet:
        with ExitStack() as stack:
            server = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), handler(self.logs)))
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*self._pair)
            server.socket = context.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
            threading.Thread(target=server.serve_forever, daemon=True).start()
            stack.callback(server.shutdown)
            status = {
                "addresses": [{"type": "InternalIP", "address": "127.0.0.1"}],
                "daemonEndpoints": {"kubeletEndpoint": {"Port": server.server_port}},
                "conditions": [{"type": "Ready", "status": "True"}],
            }
            self._api.create(new("v1", "Node", NODE, status=status))
            stack.callback(Loop(self._sync, 0.25).stop)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *exc_info: object) -> None:
        self._stack.close()

    def wait_for_rollout(self, namespace: str, name: str, timeout: float = 180) -> None:
        def done() -> bool:
            found = self._api.get(path("apps/v1", "deployments", name, namespace))
            spec, status = found["spec"], found["status"]
            selector = ",".join(f"{label}={value}" for label, value in spec["selector"]["matchLabels"].items())
            pods = self._api.list(path("v1", "pods", namespace=namespace), labelSelector=selector)
            counts = {len(pods), *(status.get(field, 0) for field in ("replicas", "updatedReplicas", "readyReplicas"))}
            return status.get("observedGeneration") == found["metadata"]["generation"] and counts == {spec["replicas"]}

        wait_for(f"the rollout of {namespace}/{name}", done, timeout)

    def _sync(self) -> None:
        pods = sorted(self._api.list("/api/v1/pods"), key=lambda pod: pod["metadata"]["creationTimestamp"])
        newest = {_key(pod): pod for pod in pods if "deletionTimestamp" not in pod["metadata"]}
        self.running = set(newest)
        for key, pod in newest.items():
            if program := self.programs.get(key):
                program(pod)
        for pod in pods:
            with suppress(ApiError):
                self._advance(pod)

    def _advance(self, pod: Json) -> None:
        where, metadata = self._api.path_of(pod), pod["metadata"]
        if "deletionTimestamp" in metadata:
            self._api.delete(where, gracePeriodSeconds=0)
        elif pod["status"]["phase"] == "Pending":
            if not pod["spec"].get("nodeName"):
                target = {"kind": "Node", "name": NODE}
                self._api.request("POST", f"{where}/binding", new("v1", "Binding", metadata["name"], target=target))
            self._api.patch(f"{where}/status", {"status": _running(pod["spec"]["containers"])})


def _key(pod: Json) -> tuple[str, str]:
    return pod["metadata"]["namespace"], pod["spec"]["containers"][0]["name"]


def _running(containers: Sequence[Json]) -> Json:
    now = timestamp()
    state = {"ready": True, "started": True, "restartCount": 0, "state": {"running": {"startedAt": now}}}
    kinds = ("PodScheduled", "Initialized", "ContainersReady", "Ready")
    return {
        "phase": "Running",
        "startTime": now,
        "conditions": [{"type": kind, "status": "True", "lastTransitionTime": now} for kind in kinds],
        "containerStatuses": [{"name": c["name"], "image": c["image"], "imageID": "", **state} for c in containers],
    }
