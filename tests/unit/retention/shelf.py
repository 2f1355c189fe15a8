"""A snapshot folder with a history, written without the collection's code."""

import hashlib
import json
import time
from unittest import mock

from ansible_collections.lifeboat.kube.plugins.module_utils._retention import run

DAY, NOW = 86400, 1798423200
# The folder, and a file's name.
LAYOUTS = {
    "kubeadm": ("var/backups/lifeboat", "{label}_{member}_{stamp}.db"),
    "etcd": ("srv/backups", "{label}_{member}_{stamp}.db"),
    "rke2": ("var/lib/rancher/rke2/server/db/snapshots", "{label}-{member}-{run}"),
    "k3s": ("var/lib/rancher/k3s/server/db/snapshots", "{label}-{member}-{run}.zip"),
    "rke1": ("opt/rke/etcd-snapshots", "{label}_rke_{stamp}.zip"),
}
TODAY = {"cluster_uid": "uid", "key_count": 500, "members": [{"id": "1", "peer_urls": ["https://cp1:2380"]}]}


def held(outcome):
    return {each["name"]: each["reason"] for each in outcome["held"]}


def order_for(shelf, *, member="cp1", label="nightly", peers=(), wary=True, check_mode=False, s3=None, **policy):
    return {
        "layout": {"state_dir": str(shelf.state), "etcd": {"name": member}},
        "policy": policy,
        "label": label,
        "cluster": "ours",
        "time": NOW,
        "folder": f"{shelf.folder}/",
        "peers": list(peers),
        "sources": [],
        "prefix": "/registry",
        "wary": wary,
        "check_mode": check_mode,
        "saved": None,
        "s3": s3,
    }


class Shelf:
    def __init__(self, root, distribution, name=None):
        self.root, self.distribution, self.state = root, distribution, root / "state"
        self.folder = root / LAYOUTS[distribution][0]
        self.folder = self.folder.with_name(name or self.folder.name)
        self._notes = self.folder if distribution in ("kubeadm", "etcd") else self.folder.with_name(".metadata")
        for folder in (self.folder, self._notes):
            folder.mkdir(parents=True, exist_ok=True)

    def path(self, label, member, run):
        stamp = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime(run))
        return self.folder / LAYOUTS[self.distribution][1].format(label=label, member=member, run=run, stamp=stamp)

    def parts(self, path):
        return path, self._notes / f"{path.name}.manifest.json", self._notes / f"{path.name}.bundle.age"

    def add(self, days, *, label="nightly", member="cp1", without=(), **changes):
        path, manifest, bundle = self.parts(self.path(label, member, NOW - round(days * DAY)))
        content = f"The data of {path.name}".encode()
        facts = {
            **TODAY,
            "format": 1,
            "created": "2026-12-28T02:00:00Z",
            "cluster": "ours",
            "distribution": self.distribution,
            "member": member,
            "sha256": hashlib.sha256(content).hexdigest(),
            "size": len(content),
            "taken_by": "rke" if self.distribution == "rke1" else "lifeboat",
            "folder": str(self.folder),
            **changes,
        }
        path.write_bytes(content)
        manifest.write_text(json.dumps({name: facts[name] for name in facts if name not in without}, indent=1))
        bundle.write_text("sealed")
        return path

    def everything(self):
        return {path for path in self.root.rglob("*") if not path.is_dir()}

    def prune(self, new=None, **options):
        """Save today's snapshot unless there is one, and prune. Returns the outcome of the last place."""
        order = order_for(self, **options)
        if not order["check_mode"]:
            new = new or self.add(0, label=order["label"], member=order["layout"]["etcd"]["name"])
            order["saved"] = {**TODAY, "path": str(new)}
        # Check mode asks etcd, which the integration tests have.
        with mock.patch.object(run, "_as_if_saved", return_value=TODAY):
            return run.prune(order, lambda text: None)["places"][-1]
