"""The throw-away etcd: one member of a new cluster, which knows no address of the old one."""

from __future__ import annotations

import contextlib
import os
import secrets
from collections.abc import Iterator

from .._errors import LifeboatError
from .._etcd import adopt, tools
from .._etcd.client import Etcd
from .._host import isolation
from .._snapshot.reader import Snapshot
from . import server
from .server import Site

_NAME = "lifeboat-drill"
# A socket in the private folder.
_PEER_URL = "unix://127.0.0.1:1"


def restore_tool(program: str) -> str | None:
    """Only one beside the server: a tool elsewhere may be of another release."""
    return tools.choose(lambda name: tools.in_folder(os.path.dirname(program), name))


@contextlib.contextmanager
def restored(site: Site, program: str, tool: str | None, snapshot: Snapshot) -> Iterator[Etcd]:
    """The snapshot is a private copy, which is used up."""
    data, token, path = site.path("data"), f"{_NAME}-{secrets.token_hex(8)}", snapshot.info["path"]
    if tool:
        tools.restore(
            tool,
            path,
            data_dir=data,
            wal_dir=None,
            name=_NAME,
            members={_NAME: [_PEER_URL]},
            token=token,
            bump=0,
            has_checksum=snapshot.info["has_checksum"],
            timeout=site.timeout,
        )
        os.unlink(path)
    else:
        adopt.into(path, data)
    url = f"https://127.0.0.1:{isolation.free_port()}"
    flags = {
        "name": _NAME,
        "data-dir": data,
        "initial-cluster": f"{_NAME}={_PEER_URL}",
        "initial-cluster-token": token,
        **dict.fromkeys(("listen-peer-urls", "initial-advertise-peer-urls"), _PEER_URL),
        **dict.fromkeys(("listen-client-urls", "advertise-client-urls"), url),
        **dict.fromkeys(("cert-file", "trusted-ca-file"), site.cert),
        "key-file": site.key,
        "client-cert-auth": "true",
        "quota-backend-bytes": "-1",
    }
    etcd = Etcd({"url": url, "ca": site.cert, "cert": site.cert, "key": site.key}, timeout=60)
    argv = [program, *(f"--{name}={value}" for name, value in flags.items())]
    # The alarms need a quorum, and would refuse reads or writes. The controller has judged them.
    with server.running(site, "etcd", argv, etcd.disarm_alarms):
        etcd.require_quorum()
        yield etcd


def require_alone(etcd: Etcd) -> None:
    if [url for member in etcd.members() for url in member["peer_urls"]] != [_PEER_URL]:
        raise LifeboatError("The throw-away etcd knows of other members.", "Report this.")


def compare(etcd: Etcd, snapshot: Snapshot) -> None:
    """At the snapshot's revision, since leases start to expire at once."""
    expected, served = snapshot.index, etcd.index(revision=snapshot.info["revision"])
    if expected != served:
        different = sorted(key for key in expected.keys() | served.keys() if expected.get(key) != served.get(key))
        example = different[0].decode(errors="replace")
        message = f"etcd serves {len(different)} keys otherwise than the file holds them, such as {example}."
        raise LifeboatError(message, "Take a new snapshot, and drill that.")
