"""How the API server lays out and encodes objects in etcd."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable
from typing import TypeVar

from .._protobuf import Message, ProtobufError
from .._types import Json
from . import loose_json

_T = TypeVar("_T")

_DEFAULT_PREFIX = b"/registry"
# Every API server writes these when it first starts.
_LANDMARKS = (b"/namespaces/kube-system", b"/namespaces/default", b"/ranges/serviceips")
# Folders that are not named after their resource.
_RENAMED = {
    "minions": "nodes",
    "controllers": "replicationcontrollers",
    "ingress": "ingresses",
    "podsecuritypolicy": "podsecuritypolicies",
    "services/specs": "services",
    "services/endpoints": "endpoints",
    "apiextensions.k8s.io/customresourcedefinitions": "customresourcedefinitions",
    "apiregistration.k8s.io/apiservices": "apiservices",
}
# The API server's own bookkeeping, which no client can list.
_INTERNAL = {"masterleases", "peerserverleases", "ranges"}
_PROTOBUF_MAGIC = b"k8s\0"
_ROLE_LABEL = "node-role.kubernetes.io/"


def detect_prefix(keys: Iterable[bytes]) -> str | None:
    """Return the API server's --etcd-prefix. Of several in one etcd, the default wins, then the shortest."""
    if not isinstance(keys, Collection):
        keys = list(keys)
    if _DEFAULT_PREFIX + _LANDMARKS[0] in keys:
        return _DEFAULT_PREFIX.decode()
    found = {key.rsplit(b"/", 2)[0] for key in keys if key.endswith(_LANDMARKS) and key.startswith(b"/")}
    if found:
        # The shortest, because a ConfigMap "default" in a namespace "namespaces" looks like a landmark too.
        return min(found, key=lambda prefix: (len(prefix), prefix)).decode(errors="replace") or "/"
    default = _DEFAULT_PREFIX.decode()
    return default if any(classify(key, default) for key in keys) else None


def classify(key: bytes, prefix: str) -> tuple[str, str, str] | None:
    """Return the resource, namespace and name of the object at key, or None if it is no API object."""
    root = prefix.rstrip("/").encode() + b"/"
    if not key.startswith(root):
        return None
    folder, *rest = key[len(root) :].decode(errors="replace").split("/")
    if not folder or not rest or not all(rest) or folder in _INTERNAL:
        return None
    # Only the group of a custom resource has a dot, and it must have one.
    if "." in folder or folder == "services":
        plural, *rest = rest
        resource = _RENAMED.get(f"{folder}/{plural}", f"{plural}.{folder}")
    else:
        resource = _RENAMED.get(folder, folder)
    if len(rest) not in (1, 2):
        return None
    return resource.lower(), rest[0] if len(rest) == 2 else "", rest[-1]


def object_uid(value: bytes) -> str | None:
    uid = _parse(
        value, None, lambda item: item.message(1).text(5), lambda item: loose_json.text(item, "metadata", "uid")
    )
    return uid or None


def parse_node(value: bytes) -> Json | None:
    return _parse(value, "Node", _node_from_protobuf, _node_from_json)


def parse_crd(value: bytes) -> Json | None:
    return _parse(value, "CustomResourceDefinition", _crd_from_protobuf, _crd_from_json)


def config_map_data(value: bytes) -> dict[str, str]:
    data = _parse(value, "ConfigMap", lambda item: _text_map(item, 2), lambda item: loose_json.text_map(item, "data"))
    return data or {}


def secret_entry(value: bytes, name: str) -> str:
    """Of a Secret that is not, or no longer, encrypted. The API server stores Secrets as protobuf."""
    return (_parse(value, "Secret", lambda item: _text_map(item, 2), lambda item: {}) or {}).get(name, "")


def _parse(
    value: bytes, kind: str | None, from_protobuf: Callable[[Message], _T], from_json: Callable[[Json], _T]
) -> _T | None:
    """Return None for a value that is encrypted, malformed or of another kind."""
    if value.startswith(_PROTOBUF_MAGIC):
        try:
            envelope = Message(value[len(_PROTOBUF_MAGIC) :])
            return from_protobuf(envelope.message(2)) if kind in (None, envelope.message(1).text(2)) else None
        except ProtobufError:
            return None
    document = loose_json.load(value)
    # Items of a list from the API leave their kind out.
    return from_json(document) if document and kind in (None, document.get("kind", kind)) else None


def _text_map(message: Message, field: int) -> dict[str, str]:
    return {entry.text(1): entry.text(2) for entry in message.messages(field)}


def _node_from_protobuf(item: Message) -> Json | None:
    metadata, status = item.message(1), item.message(3)
    system = status.message(7)
    addresses = [address.text(2) for address in status.messages(5)]
    return _node(metadata.text(1), metadata.text(5), _text_map(metadata, 11), addresses, system.text(9), system.text(7))


def _node_from_json(item: Json) -> Json | None:
    return _node(
        loose_json.text(item, "metadata", "name"),
        loose_json.text(item, "metadata", "uid"),
        loose_json.text_map(item, "metadata", "labels"),
        [loose_json.text(address, "address") for address in loose_json.items(item, "status", "addresses")],
        loose_json.text(item, "status", "nodeInfo", "operatingSystem"),
        loose_json.text(item, "status", "nodeInfo", "kubeletVersion"),
    )


def _node(name: str, uid: str, labels: dict[str, str], addresses: list[str], system: str, kubelet: str) -> Json | None:
    if not name:
        return None
    return {
        "name": name,
        "uid": uid,
        "roles": sorted(label[len(_ROLE_LABEL) :] for label in labels if label.startswith(_ROLE_LABEL)),
        "addresses": list(dict.fromkeys(filter(None, addresses))),
        "os": system or labels.get("kubernetes.io/os", ""),
        "kubelet_version": kubelet,
    }


def _crd_from_protobuf(item: Message) -> Json:
    return {
        "name": item.message(1).text(1),
        "stored_versions": item.message(3).texts(3),
        "versions": [version.text(1) for version in item.message(2).messages(7)],
    }


def _crd_from_json(item: Json) -> Json:
    versions = [loose_json.text(version, "name") for version in loose_json.items(item, "spec", "versions")]
    # A definition from before Kubernetes 1.11 has a single `version`.
    single = loose_json.text(item, "spec", "version")
    return {
        "name": loose_json.text(item, "metadata", "name"),
        "stored_versions": loose_json.texts(item, "status", "storedVersions"),
        "versions": versions or ([single] if single else []),
    }
