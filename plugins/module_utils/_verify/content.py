"""Whether a member holds what was restored."""

from __future__ import annotations

from .._etcd import index
from .._etcd.client import Etcd
from .._etcd.grpc import EtcdError
from .._findings import Finding, blocker, info
from .._types import Json
from .._walk.workspace import Workspace

_FIX = "Run lifeboat.kube.undo, or plan a new restore."


def _differences(etcd: Etcd, expected: index.Index, revision: int) -> list[bytes]:
    try:
        actual = etcd.index(revision=revision)
    except EtcdError as error:
        if "compacted" not in error.message:
            raise
        # That moment is gone. What has not been written since must still be as it was.
        actual = {key: version for key, version in etcd.index().items() if version[1] <= revision}
        expected = {key: version for key, version in expected.items() if key in actual}
    return sorted(key for key in expected.keys() | actual.keys() if expected.get(key) != actual.get(key))


def check(etcd: Etcd, workspace: Workspace, order: Json) -> list[Finding]:
    plan_id = order["plan_id"]
    etcd.require_quorum()
    status = etcd.status()
    if status["cluster_id"] != order["cluster_id"]:
        message = f"etcd serves cluster {status['cluster_id']}, not the {order['cluster_id']} that {plan_id} installed."
        if order["finished"]:
            return [info("verify_content", f"{message} Its content is not compared.", "Take a new snapshot.")]
        return [blocker("verify_content", message, _FIX)]
    found = []
    if etcd.get(index.CANARY_PREFIX + plan_id.encode()) is not None:
        found.append(blocker("verify_canary", "The canary written before the fence is still there.", _FIX))
    try:
        with open(workspace.expected_index(plan_id), "rb") as file:
            expected = index.unpack(file.read())
    except (OSError, ValueError) as error:
        return [*found, blocker("verify_content", f"Cannot read what to expect: {error}.", "Accept verify_content.")]
    if status["revision"] < order["revision"]:
        message = f"etcd is at revision {status['revision']}, behind the restored {order['revision']}."
        return [*found, blocker("verify_content", message, _FIX)]
    if different := _differences(etcd, expected, order["revision"]):
        example = different[0].decode(errors="replace")
        found.append(
            blocker("verify_content", f"{len(different)} keys differ from {plan_id}'s, such as {example}.", _FIX)
        )
    return found
