"""What lies where under the data directory of RKE2 or K3s, and where a walk sets it aside."""

from __future__ import annotations

import os
import re

from ..._host import files

_WORK_FOLDER = "lifeboat"
# What a reset rewrites. The snapshot folder, which by default lies in `db` too, is not among them.
_IN_DATABASE = ("etcd", "reset-flag")
CREDENTIALS = ("tls", "cred", "token")
# What the supervisor makes again. Anything else, such as a custom root CA, is the user's.
_GENERATED = re.compile(
    r"""tls/(
        (client|server|request-header)-ca(\.nochain)? | service(\.current)? | serving-(kube-apiserver|kubelet)
        | client-(admin|supervisor|controller|scheduler|kube-apiserver|kube-proxy|kubelet|auth-proxy)
        | client-(rke2|k3s)-(cloud-)?controller | kube-(scheduler|controller-manager)/.* | temporary-certs/.*
        | etcd/((server|peer)-ca|(peer-)?server-client|client)
    )\.(crt|key)
    | tls/dynamic-cert(\.json|-regenerate)
    | cred/(admin|supervisor|controller|scheduler|api-server|cloud-controller)\.kubeconfig
    | cred/((node-)?passwd(\.tmp)? | ipsec\.psk | encryption-(config|state)\.json)""",
    re.VERBOSE,
)


class Folders:
    def __init__(self, root: str) -> None:
        self.root = root
        self.server = os.path.join(root, "server")
        # Often a mount of its own, so its entries are renamed within it.
        self.database = os.path.join(self.server, "db")
        self.live = self._entries(self.server, self.database)

    @staticmethod
    def _entries(server: str, database: str) -> dict[str, str]:
        entries = {name: os.path.join(database, name) for name in _IN_DATABASE}
        return {**entries, **{name: os.path.join(server, name) for name in CREDENTIALS}}

    def slot(self, operation: str, slot: str) -> dict[str, str]:
        return self._entries(*(os.path.join(area, _WORK_FOLDER, operation, slot) for area in self.areas))

    def aside(self, operation: str) -> dict[str, str]:
        return self.slot(operation, "aside")

    @property
    def areas(self) -> tuple[str, str]:
        return self.server, self.database

    def work_folders(self) -> list[str]:
        folders = [os.path.join(area, _WORK_FOLDER) for area in self.areas]
        return [os.path.join(folder, name) for folder in folders for name in files.list_folder(folder)]

    def operations(self) -> list[str]:
        """The latest first."""
        ordered = sorted(self.work_folders(), key=os.path.getmtime, reverse=True)
        return list(dict.fromkeys(map(os.path.basename, ordered)))

    def users_files(self) -> list[tuple[str, str]]:
        """Each that was last set aside, with its place. A plan that superseded another has set nothing aside."""
        found = []
        for name in ("tls", "cred"):
            asides = (self.aside(operation)[name] for operation in self.operations())
            for old in [folder for folder in asides if os.path.isdir(folder)][:1]:
                paths = [os.path.join(folder, file) for folder, _, names in os.walk(old) for file in names]
                own = [path for path in paths if not _GENERATED.fullmatch(name + path[len(old) :])]
                found += [(path, self.live[name] + path[len(old) :]) for path in own if os.path.isfile(path)]
        return found
