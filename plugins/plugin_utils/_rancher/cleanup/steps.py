"""The cleanup's steps. Each works from what it finds, so any of them can be killed and repeated."""

from __future__ import annotations

import math
import os
import time
from collections import defaultdict
from collections.abc import Iterator

from ....module_utils._errors import LifeboatError
from ....module_utils._findings import blocker
from ....module_utils._types import Json
from ..._output.text import some
from ..run import Operation, Run
from . import checks, export, survey
from .item import WORKLOADS, Item
from .ownership import Verdict, judge
from .recognition import recognise
from .removal import Removal
from .scope import Scope

_GRACE, _REFUSED_ROUNDS = 30, 6


def _look(run: Run, operation: Operation) -> Verdict:
    """The last survey serves until something has been written."""
    if "survey" not in run.memory:
        run.memory["survey"] = survey.take(run.api)
    scope = Scope.thaw(operation.plan["scope"])
    # A resumed run may keep more than was confirmed, never less.
    scope.keep.update(run.options["keep"])
    return judge(run.memory["survey"].items, scope)


def _export(run: Run, operation: Operation, verdict: Verdict) -> str | None:
    if not (given := operation.plan["export_dir"]):
        return None
    # A run may be resumed from another controller, which lacks the first one's folders.
    given = run.options["export_dir"] or given
    folder = os.path.join(run.working_dir, os.path.expanduser(given), operation.plan["id"])
    export.write(run.api, verdict, folder)
    return folder


def _rounds(run: Run, operation: Operation) -> Iterator[tuple[Verdict, Removal, float]]:
    """With the seconds since the last progress. It ends at the deadline, or when only refusals are left."""
    fewest, since, refused, pause = math.inf, time.monotonic(), 0, 0.1
    while True:
        verdict = _look(run, operation)
        if finding := next(checks.controllers(verdict), None):
            raise LifeboatError(finding["message"], finding["fix"], finding["code"])
        if (left := len(verdict.doomed) + len(verdict.finalized)) < fewest:
            fewest, since, refused, pause = left, time.monotonic(), 0, 0.1
        removal, waited = Removal(run.api, verdict), time.monotonic() - since
        yield verdict, removal, waited
        del run.memory["survey"]
        run.memory["refusals"] = removal.refusals
        refused = refused + 1 if removal.refusals and not removal.writes else 0
        if waited >= run.timeout or refused >= _REFUSED_ROUNDS:
            return
        time.sleep(pause)
        pause = min(pause * 2, 3)
        operation.save()  # Fails if another run has taken over.


def _running(verdict: Verdict) -> list[Item]:
    workloads = (item for item in verdict.doomed if item.kind in WORKLOADS)
    return [i for i in workloads if (i.body.get("status") or {}).get("phase") not in ("Succeeded", "Failed")]


def _halt(verdict: Verdict, removal: Removal, is_forced: bool) -> None:
    """Pods are never deleted by force: only the kubelet can say that one has stopped."""
    removal.unhook()
    if removal.release(verdict.tied):
        running = _running(verdict)
        removal.delete([item for item in running if item.kind != "pods"], is_forced)
        removal.delete([item for item in running if item.kind == "pods"], is_forced)


def _is_overdue(run: Run, waited: float) -> bool:
    return waited >= min(_GRACE, run.timeout / 4)


def _refusal(run: Run) -> str:
    refusals = run.memory.get("refusals")
    return f" The API server said: {refusals[0]}" if refusals else ""


def save(run: Run, operation: Operation) -> Json:
    folder = operation.plan["export_dir"] and _export(run, operation, _look(run, operation))
    return {"report": {"export": folder}}


def stop(run: Run, operation: Operation) -> Json:
    running: list[Item] = []
    for verdict, removal, waited in _rounds(run, operation):
        if not (running := _running(verdict)):
            return {}
        _halt(verdict, removal, _is_overdue(run, waited))
    message = f"Not stopped: {some([item.ref for item in running], 5)}.{_refusal(run)}"
    fix = "Repair what refuses. If a pod's node is off for good, delete the pod with `kubectl delete pod --force`."
    raise LifeboatError(message, fix, "cleanup_controller_running")


def _sweep(verdict: Verdict, removal: Removal, is_forced: bool) -> None:
    content = [item for item in verdict.doomed if not (item.is_namespace or item.is_crd)]
    namespaces, occupied = [item for item in verdict.doomed if item.is_namespace], {i.namespace for i in content}
    if removal.delete(content, is_forced):
        removal.delete([item for item in verdict.doomed if item.is_crd], is_forced)
        removal.delete(namespaces, is_forced)
    removal.finalize([item for item in namespaces if item.is_terminating and item.name not in occupied])


def delete(run: Run, operation: Operation) -> Json:
    for verdict, removal, waited in _rounds(run, operation):
        if not (verdict.doomed or verdict.finalized or verdict.tied):
            break
        if _running(verdict):
            # Something has started it again.
            _halt(verdict, removal, _is_overdue(run, waited))
            continue
        removal.unhook()
        # What a dead webhook hid must be judged, and exported, before its CRD goes.
        is_hidden = any(item.is_crd and item.name in run.memory["survey"].silent for item in verdict.doomed)
        if removal.end_conversions() or is_hidden:
            continue
        _export(run, operation, verdict)
        if removal.release(verdict.tied):
            removal.release(verdict.finalized)
            _sweep(verdict, removal, _is_overdue(run, waited))
    return {}


def verify(run: Run, operation: Operation) -> Json:
    """It recognises Rancher afresh, so it also sees what the plan did not cover."""
    run.memory.pop("survey", None)
    confirmed = _look(run, operation)
    namespace, _, release = confirmed.scope.server.partition("/")
    options = {"rancher_namespace": namespace, "rancher_release": release, "keep": confirmed.scope.keep}
    found = judge(confirmed.items, recognise(confirmed.items, options, operation.plan["scope"])[0])
    leftovers, covered = [*found.doomed, *found.finalized], {*confirmed.doomed, *confirmed.finalized}
    groups = defaultdict(list)
    for item in leftovers:
        groups[item in covered, item.kind].append("/".join(filter(None, (item.namespace, item.name))))
    for (is_covered, kind), names in sorted(groups.items()):
        if is_covered:
            message = f"Not cleaned: {kind} {some(sorted(names), 5)}.{_refusal(run)}"
            fix = "Stop what holds them or makes them again, and repeat the command."
        else:
            message = f"Left, because the confirmed plan does not cover them: {kind} {some(sorted(names), 5)}."
            fix = "Run without lifeboat_confirm for a new plan."
        run.findings.append(blocker("cleanup_leftover", message, fix))
    # The journal keeps this too, and has little room.
    return {"report": {"leftovers": sorted(item.ref for item in leftovers)[:500]}}
