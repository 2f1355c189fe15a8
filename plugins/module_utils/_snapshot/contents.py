"""Summarise the Kubernetes data in a keyspace."""

from __future__ import annotations

import base64
import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Callable
from operator import itemgetter

from .._types import Json
from .keyspace import Keyspace
from .kubernetes import classify, config_map_data, detect_prefix, object_uid, parse_crd, parse_node

_CA_ENTRIES = ((b"kube-root-ca.crt", "ca.crt"), (b"extension-apiserver-authentication", "client-ca-file"))
_CERTIFICATE = re.compile(r"-----BEGIN CERTIFICATE-----([A-Za-z0-9+/=\s]+)-----END CERTIFICATE-----")
_KUBERNETES_VERSION = re.compile(r"""^kubernetesVersion:[ \t]*["']?([^\s"']+)""", re.MULTILINE)


def describe_kubernetes(keyspace: Keyspace) -> Json:
    """Return nothing at all for an etcd that holds no Kubernetes data."""
    prefix = detect_prefix(keyspace.index)
    if prefix is None:
        return {}
    root = prefix.rstrip("/").encode()

    def config(name: bytes, entry: str) -> str:
        return config_map_data(keyspace.value(root + b"/configmaps/kube-system/" + name)).get(entry, "")

    nodes, crds = root + b"/minions", root + b"/apiextensions.k8s.io/customresourcedefinitions"
    version = _KUBERNETES_VERSION.search(config(b"kubeadm-config", "ClusterConfiguration"))
    return {
        "prefix": prefix,
        "cluster_uid": object_uid(keyspace.value(root + b"/namespaces/kube-system")),
        "kubernetes_version": version[1] if version else None,
        "ca_fingerprints": _fingerprints("\n".join(config(name, entry) for name, entry in _CA_ENTRIES)),
        "nodes": _objects(keyspace, nodes, lambda value: parse_node(value) or _unreadable_node()),
        "crds": _objects(keyspace, crds, lambda value: parse_crd(value) or _unreadable_crd()),
        "resources": _count_resources(keyspace, prefix),
    }


def describe_encryption(keyspace: Keyspace) -> tuple[list[Json], list[tuple[bytes, bytes]]]:
    """Return the keys in use and, in the same order, the smallest value that each one encrypts."""
    groups: dict[tuple[bytes, bytes], list[tuple[int, bytes]]] = defaultdict(list)
    for key, (provider, name, size, _) in keyspace.encrypted.items():
        groups[provider, name].append((size, key))
    ordered = sorted(groups.items())
    usage = [
        {"provider": provider.decode(), "key_name": name.decode(errors="replace"), "count": len(group)}
        for (provider, name), group in ordered
    ]
    smallest = [min(group)[1] for _, group in ordered]
    values = dict(keyspace.values(smallest))
    return usage, [(key, values.get(key, b"")) for key in smallest]


def _unreadable_node() -> Json:
    return {"name": "", "uid": "", "roles": [], "addresses": [], "os": "", "kubelet_version": ""}


def _unreadable_crd() -> Json:
    return {"name": "", "stored_versions": [], "versions": []}


def _objects(keyspace: Keyspace, folder: bytes, parse: Callable[[bytes], Json]) -> list[Json]:
    # The name comes from the key, so that an encrypted object is still listed.
    found = [
        {**parse(value), "name": key[len(folder) + 1 :].decode(errors="replace")}
        for key, value in keyspace.values(keyspace.folders.get(folder, []))
    ]
    return sorted(found, key=itemgetter("name"))


def _count_resources(keyspace: Keyspace, prefix: str) -> dict[str, int]:
    # Classify each folder once, not each key.
    counts: Counter[str] = Counter()
    for folder, keys in keyspace.folders.items():
        if identity := classify(folder + b"/name", prefix):
            counts[identity[0]] += len(keys)
    return dict(sorted(counts.items()))


def _fingerprints(pem: str) -> list[str]:
    found = set()
    for body in _CERTIFICATE.findall(pem):
        try:
            found.add(hashlib.sha256(base64.b64decode(body)).hexdigest())
        except ValueError:
            continue
    return sorted(found)
