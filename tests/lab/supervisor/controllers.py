"""What servers keep in step between Nodes and etcd members. Every step may run on several servers at once."""

from __future__ import annotations

import json
import time
from typing import Any

from . import log, member, passwords, pods
from .client import Kube
from .node import Node
from .store import Store

_FINALIZER = "wrangler.cattle.io/node"
_ROLE = "node-role.kubernetes.io"


class Controllers:
    def __init__(self, node: Node, kube: Kube, store: Store) -> None:
        self._node, self._kube, self._store = node, kube, store
        self._prefix = f"etcd.{node.product}.cattle.io"
        self._learners: dict[int, float] = {}
        self._published: list[str] = []

    def describe_self(self) -> bool:
        """False while the kubelet has not registered."""
        node = self._node
        labels = {f"{_ROLE}/control-plane": "true"} if node.has_api else {}
        annotations = {f"{node.product}.io/hostname": node.name, f"{node.product}.io/internal-ip": node.address}
        if node.has_etcd:
            labels[f"{_ROLE}/etcd"] = "true"
            annotations[f"{self._prefix}/node-name"] = member.name(node)
            annotations[f"{self._prefix}/node-address"] = node.address
        return bool(self._patch(node.name, labels=labels, annotations=annotations))

    def finish_reset(self) -> bool:
        for item in self._kube.call("GET", "nodes")["items"]:
            cleared = dict.fromkeys((f"{self._prefix}/remove", f"{self._prefix}/removed-node-name"))
            self._patch(item["metadata"]["name"], annotations=cleared)
        passwords.forget(self._kube, self._node.product, self._node.name)
        self._node.reset_flag.unlink(missing_ok=True)
        return True

    def publish_api_addresses(self) -> None:
        endpoints = self._kube.call("GET", "namespaces/default/endpoints/kubernetes") or {}
        found = {entry["ip"] for subset in endpoints.get("subsets", []) for entry in subset.get("addresses", [])}
        addresses = [f"{host}:6443" for host in sorted({*found, self._node.address})]
        if addresses != self._published:
            self._store.put(f"{self._node.product}/apiaddresses", json.dumps(addresses).encode())
            self._published = addresses

    def tend_learners(self) -> None:
        for one in self._store.members():
            if one.get("isLearner"):
                stalled = time.monotonic() - self._learners.setdefault(one["ID"], time.monotonic()) > 300
                self._store.change("remove" if stalled else "promote", one)

    def tend_nodes(self) -> None:
        members = self._store.members()
        for item in self._kube.call("GET", "nodes")["items"]:
            metadata = item["metadata"]
            name, notes = metadata["name"], metadata.get("annotations", {})
            identity = (notes.get(f"{self._prefix}/node-name"), notes.get(f"{self._prefix}/node-address"))
            own = next((one for one in members if (one.get("name"), member.address(one)) == identity), None)
            deleted = "deletionTimestamp" in metadata
            asked = notes.get(f"{self._prefix}/remove") == "true"
            last = own and [one for one in members if not one.get("isLearner")] == [own]
            if own and (deleted or asked) and not last:
                log.info(f"Removing name={own['name']} id={own['ID']} address={identity[1]} from etcd")
                self._store.change("remove", own)
            if (deleted or asked) and not last and name == self._node.name and self._node.release.is_rke2:
                for pod in pods.NAMES:
                    pods.remove(self._node, pod)
            if deleted:
                passwords.forget(self._kube, self._node.product, name)
                self._patch(name, **{"$deleteFromPrimitiveList/finalizers": [_FINALIZER]})
            elif asked:
                done = {} if last else {f"{self._prefix}/removed-node-name": identity[0]}
                self._patch(name, annotations={f"{self._prefix}/remove": None, **done})
            elif _FINALIZER not in metadata.get("finalizers", []):
                self._patch(name, finalizers=[_FINALIZER])
            if identity[0] and not deleted:
                self._report(item, own)

    def _report(self, item: dict[str, Any], own: dict[str, Any] | None) -> None:
        reason = "NotAMember" if not own else "MemberIsLearner" if own.get("isLearner") else "MemberNotLearner"
        if not any(one.get("reason") == reason for one in item["status"].get("conditions", [])):
            condition = {"type": "EtcdIsVoter", "status": str(reason == "MemberNotLearner"), "reason": reason}
            self._kube.call(
                "PATCH", f"nodes/{item['metadata']['name']}/status", {"status": {"conditions": [condition]}}
            )

    def _patch(self, name: str, **metadata: object) -> Any:
        return self._kube.call("PATCH", f"nodes/{name}", {"metadata": metadata})
