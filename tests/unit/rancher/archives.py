"""Small rancher-backup archives, written with tarfile."""

import base64
import gzip
import io
import json
import tarfile

from cryptography.hazmat.primitives import padding
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from nacl.secret import SecretBox

UID = "0a1b2c3d-0000-4000-8000-123456789abc"
FILENAME = f"nightly-{UID}-2026-01-02T03-04-05Z.tar.gz"
KEY = b"hunter2-" * 4
SECRET = "secrets.#v1/fleet-default/token.json"
CRD = "customresourcedefinitions.apiextensions.k8s.io#v1/machines.cluster.x-k8s.io.json"
MACHINE = "machines.cluster.x-k8s.io#v1beta1/fleet-default/m1.json"
VERSION = "settings.management.cattle.io#v3/server-version.json"


def item(api_version, kind, name, owner=None, **fields):
    owners = [dict(zip(("apiVersion", "kind", "name"), owner))] if owner else []
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "ownerReferences": owners}, **fields}


def crd(api_version="apiextensions.k8s.io/v1", **spec):
    return item(api_version, "CustomResourceDefinition", "machines.cluster.x-k8s.io", spec=spec)


def complete():
    version = {"name": "v1beta1", "served": True, "storage": True, "schema": {"openAPIV3Schema": {"type": "object"}}}
    setting = ("management.cattle.io/v3", "Setting")
    cluster = ("provisioning.cattle.io/v1", "Cluster", "prod")
    return {
        "filters/filters.json": {"resourceSelectors": [{"apiVersion": "v1"}]},
        CRD: crd(versions=[version]),
        VERSION: item(*setting, "server-version", value="v2.13.1", default="dev"),
        "settings.management.cattle.io#v3/server-url.json": item(*setting, "server-url", value="https://r.example"),
        "clusters.provisioning.cattle.io#v1/fleet-default/prod.json": item(*cluster, spec={"rkeConfig": {}}),
        MACHINE: item("cluster.x-k8s.io/v1beta1", "Machine", "m1", cluster),
        SECRET: item("v1", "Secret", "token", data={"token": "hunter2"}),
    }


def tar(members, style=tarfile.PAX_FORMAT):
    """A member is a document, bytes, or a TarInfo type such as SYMTYPE in a tuple."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w", format=style) as archive:
        for name, content in members.items():
            header = tarfile.TarInfo(name)
            if isinstance(content, tuple):
                header.type, content = content[0], b""
            data = content if isinstance(content, bytes) else json.dumps(content).encode()
            header.size = len(data)
            archive.addfile(header, io.BytesIO(data))
    return buffer.getvalue()


def pack(members, style=tarfile.PAX_FORMAT):
    return gzip.compress(tar(members, style), mtime=0)


def configuration(provider="aesgcm", key=KEY, resources=("secrets",), name="key1"):
    providers = [{provider: {"keys": [{"name": name, "secret": base64.b64encode(key).decode()}]}}]
    return json.dumps(
        {"kind": "EncryptionConfiguration", "resources": [{"resources": resources, "providers": providers}]}
    )


def sealed(members, *names, provider="aesgcm"):
    result = dict(members)
    for name in names:
        plain, context = json.dumps(members[name]).encode(), "#".join(name.removesuffix(".json").split("/")[1:])
        if provider == "aesgcm":
            data = bytes(12) + AESGCM(KEY).encrypt(bytes(12), plain, context.encode())
        elif provider == "aescbc":
            padder, cipher = padding.PKCS7(128).padder(), Cipher(algorithms.AES(KEY), modes.CBC(bytes(16))).encryptor()
            data = bytes(16) + cipher.update(padder.update(plain) + padder.finalize()) + cipher.finalize()
        else:
            data = bytes(SecretBox(KEY).encrypt(plain))
        result[name] = base64.b64encode(f"k8s:enc:{provider}:v1:key1:".encode() + data).decode()
    return result
