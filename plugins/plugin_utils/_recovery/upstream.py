"""A new server of kubeadm or plain etcd: the old one's files, with its name and address changed where they must be."""

from __future__ import annotations

import json
import posixpath
import re

from ...module_utils._distributions import kubeadm
from ...module_utils._distributions.supervisors import fenced_folder
from ...module_utils._errors import LifeboatError
from ...module_utils._host.files import certificates_in
from ...module_utils._recovery.gathering import KEPT
from ...module_utils._types import Json
from .._evidence.documents import load_yaml
from . import archive
from .reissue import Reissuer
from .succession import Heir, Substitution

_KUBELET_CERTIFICATE = "kubelet-client-current.pem"


def node_name(heir: Heir) -> str | None:
    """A name that the kubelet was given stays, unless it was only the host's name again."""
    node = heir.old["node"]
    return heir.hostname if node == heir.old["hostname"] else node


def units_of(server: Json) -> list[str]:
    return [*(unit["unit"] for unit in server["units"].values()), *(["kubelet"] if server["kubelet"] else [])]


def require_installed(server: Json, installed: Json, options: Json) -> None:
    for unit in units_of(server):
        if unit not in installed["units"]:
            fix = "Install the old server's programs and units, at its version, and do not configure them."
            raise LifeboatError(f"It has no systemd unit {unit}.", fix, "bundle_mismatch")
    holds_any = any(entry["path"].startswith(server["kubernetes_dir"] + "/") for entry in server["files"])
    if holds_any and options["kubernetes_dir"] != server["kubernetes_dir"]:
        message = f"The old server's files go to {server['kubernetes_dir']}, where Lifeboat would not look for them."
        raise LifeboatError(message, "Set lifeboat_kubernetes_dir to that.", "variable_invalid")


def _translated(heir: Heir, heirs: list[Heir], bundle: Json) -> list[Json]:
    substitution, old, new = Substitution(heirs), heir.old["node"], node_name(heir)
    texts = [archive.text_of(entry) for server in bundle["servers"] for entry in server["files"]]
    reissuer = Reissuer(texts, substitution, {old: new} if new else {})
    found = []
    for entry in heir.old["files"]:
        if entry["kind"] != KEPT:
            text = substitution.apply(reissuer.apply(archive.text_of(entry), entry["path"]))
            if old != new:
                text = re.sub(rf"(--hostname-override[= ]){re.escape(old)}(?![\w.-])", rf"\g<1>{new}", text, flags=re.I)
            found.append(archive.with_text(entry, text))
    return found


def _manifests(server: Json, files: list[Json]) -> Json:
    own = [entry for entry in files if posixpath.dirname(entry["path"]) == server["manifests"]]
    return {
        "folder": server["manifests"],
        "texts": {posixpath.basename(each["path"]): archive.text_of(each) for each in own},
    }


def files_for(heir: Heir, heirs: list[Heir], bundle: Json) -> list[Json]:
    """etcd's and the control plane's manifests go behind the fence. Others, such as a load balancer's, do not."""
    files, folder = _translated(heir, heirs, bundle), heir.old["manifests"]
    fenced = {name for service in kubeadm.services(_manifests(heir.old, files), load_yaml) for name in service["files"]}
    found = []
    for entry in files:
        parent, name = posixpath.split(entry["path"])
        if parent == folder and name in fenced:
            found.append({**entry, "path": posixpath.join(fenced_folder(folder), name), "unfenced": entry["path"]})
        elif name == _KUBELET_CERTIFICATE:
            # The kubelet rotates its certificate only if this is a link.
            real = posixpath.join(parent, "kubelet-client-recovered.pem")
            found += [{**entry, "path": real}, {**entry, "link": real}]
        else:
            found.append(entry)
    return found


def furnished(raw: Json, heir: Heir, heirs: list[Heir], files: list[Json]) -> Json:
    """The host's raw evidence as it will be."""
    server = heir.old
    files = [{**entry, "path": entry.get("unfenced", entry["path"])} for entry in files]
    texts = {entry["path"]: archive.text_of(entry) for entry in files}
    units = json.loads(Substitution(heirs).apply(json.dumps(server["units"])))
    kubelet = server["kubelet"] and {
        "unit": "kubelet.service",
        "fenced": False,
        "age": None,
        "name": node_name(heir),
        "certificates": [],
        "kubeconfig_path": server["kubelet"]["kubeconfig_path"],
        "kubeconfig": texts.get(server["kubelet"]["kubeconfig_path"]),
        "cas": certificates_in(texts.get(posixpath.join(server["kubernetes_dir"], "pki", "ca.crt"), "")),
    }
    return {
        **raw,
        "supervisor": None,
        "kubeadm": _manifests(server, files),
        "etcd": {"units": units, "config_path": server["etcd_config"], "config_text": texts.get(server["etcd_config"])},
        "kubelet": kubelet,
    }
