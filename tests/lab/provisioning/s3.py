"""Turn an `s3` block and its cloud credential into RKE2's settings."""

from __future__ import annotations

import base64
import binascii
import hashlib

from tests.lab.provisioning import names
from tests.lab.provisioning.outcomes import HardError
from tests.lab.rancher.api import Api, Json, path
from tests.lab.rancher.objects import secret_values


def render(api: Api, block: Json | None, spec: Json) -> tuple[Json, list[Json]]:
    """The settings in upstream's order, and the files that they name. `spec` is the control plane's."""
    if not block or not any(map(block.get, ("bucket", "endpoint", "folder", "cloudCredentialName", "region"))):
        return {}, []
    current = spec.get("etcd", {}).get("s3") or {}
    credential = _credential(api, block.get("cloudCredentialName") or current.get("cloudCredentialName"))

    def either(field: str) -> str:
        return block.get(field) or credential.get(f"default{field[0].upper()}{field[1:]}", "")

    files, authority = [], either("endpointCA")
    # A mirrored snapshot names the file that the node had when it was saved.
    if authority and not authority.endswith(".crt"):
        content = _in_base64(authority)
        name = f"s3-endpoint-ca-{hashlib.md5(content.encode()).hexdigest()[:5]}.crt"
        authority = f"{spec['dataDirectories']['k8sDistro']}/etc/config-files/{name}"
        files.append({"path": authority, "content": content})
    settings = {
        "etcd-s3-bucket": either("bucket"),
        "etcd-s3-access-key": credential.get("accessKey"),
        "etcd-s3-secret-key": credential.get("secretKey"),
        **{f"etcd-s3-{field}": either(field) for field in ("region", "folder", "endpoint")},
        "etcd-s3-skip-ssl-verify": either("skipSSLVerify") in (True, "true"),
        "etcd-s3-endpoint-ca": authority,
        "etcd-s3": True,
    }
    return {name: value for name, value in settings.items() if value}, files


def _credential(api: Api, reference: str | None) -> dict[str, str]:
    if not reference:
        return {}
    namespace, _, name = reference.rpartition(":")
    if not (found := api.find(path("v1", "secrets", name, namespace or names.NAMESPACE))):
        raise HardError(f'failed to lookup etcdSnapshotCloudCredentialName: secrets "{name}" not found')
    return {key.rpartition("-")[2]: value for key, value in secret_values(found).items()}


def _in_base64(text: str) -> str:
    try:
        base64.b64decode(text, validate=True)
    except binascii.Error:
        return base64.b64encode(text.encode()).decode()
    return text
