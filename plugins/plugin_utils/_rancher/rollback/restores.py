"""The operator's Restore objects. One that fails is retried for ever, and scales Rancher up each time."""

from __future__ import annotations

import time

from ....module_utils._errors import LifeboatError
from ....module_utils._host.waiting import retry
from ....module_utils._types import Json
from ..._kube.api import Api
from ..._kube.resources import Resource
from .. import operator
from ..run import Run

RESTORES = Resource("resources.cattle.io", "v1", "restores", "Restore")
_LEASES = Resource("coordination.k8s.io", "v1", "leases")
_LOG_LINES = 8
_REPEAT_AFTER = 15


def _is_complete(restore: Json) -> bool:
    return bool(restore.get("status", {}).get("restoreCompletionTs"))


def unfinished(api: Api) -> list[str]:
    return sorted(each["metadata"]["name"] for each in api.items(RESTORES.path()) if not _is_complete(each))


def end(run: Run, names: list[str], *, own: str | None = None) -> None:
    """Deleting does not stop a pass that has begun, whoever deleted it, so any pass but own's is waited for."""
    for name in names:
        run.api.delete(RESTORES.path(name=name))

    def idle() -> None:
        lease = run.api.get(_LEASES.path(operator.NAMESPACE, "restore-controller")) or {}
        if (lease.get("spec", {}).get("holderIdentity") or "").partition(":")[0] not in ("", own):
            raise LifeboatError("It still holds the lease restore-controller.")

    fix = "If its log shows no restore, delete that Lease."
    retry(idle, timeout=run.timeout, what="the operator to end its pass", fix=fix, pause=0.3)


def _fail(run: Run, name: str, problem: str, since: float) -> LifeboatError:
    lines = operator.log_lines(run.api, since, _LOG_LINES)
    end(run, [name])
    message = "\n".join([f"The operator reports: {problem}. The Restore is deleted, to end its retries.", *lines])
    return LifeboatError(message, "Correct what its log shows. Rancher stays stopped until then.", "restore_failed")


def carry_out(run: Run, name: str, spec: Json) -> None:
    """Create it, or attach to it, and wait."""
    path, started = RESTORES.path(name=name), time.time()
    if not run.api.get(path):
        body = {"apiVersion": RESTORES.api_version, "kind": RESTORES.kind, "metadata": {"name": name}, "spec": spec}
        run.api.request("POST", RESTORES.path(), body)
    began = said = time.monotonic()
    while (restore := run.api.get(path)) and not _is_complete(restore):
        if problem := operator.failure(restore):
            raise _fail(run, name, problem, started - 60)
        if time.monotonic() - began > run.timeout:
            fix = "It goes on. Run the same command to wait for it again, or raise lifeboat_timeout."
            raise LifeboatError(f"The Restore {name} has not finished within {run.timeout} s.", fix)
        if time.monotonic() - said >= _REPEAT_AFTER:
            said = time.monotonic()
            run.say(f"waiting for the operator ({said - began:.0f} s)")
        time.sleep(0.5)
    if not restore:
        raise LifeboatError(f"Someone has deleted the Restore {name}.", "Find out why.", "restore_failed")
