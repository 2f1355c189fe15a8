"""The cleanup's plan, and its rows on the screen."""

from __future__ import annotations

import textwrap
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from ....module_utils._findings import blocker
from ....module_utils._types import Json
from ... import _awx
from ..._kube.api import ApiError
from ..._kube.resources import SECRETS, Resource
from ..._output.text import LABEL, WIDTH, rows, some
from ..run import Proposal, Run
from . import checks, survey
from .item import Item
from .ownership import Verdict, judge
from .recognition import recognise

_SHOWN = 12


def _listed(reasons: dict[Item, str]) -> list[Json]:
    ordered = sorted(reasons, key=lambda item: (item.kind, item.namespace, item.name))
    return [{"kind": i.kind, "namespace": i.namespace, "name": i.name, "why": reasons[i]} for i in ordered]


def _spared_rows(verdict: Verdict) -> list[str]:
    by_reason = defaultdict(list)
    for item, why in sorted(verdict.spared.items(), key=lambda each: (not each[0].is_namespace, each[0].ref)):
        by_reason[why].append(item.ref)
    others = [item for item in verdict.survivors if item not in verdict.spared]
    untouched = {
        "other namespaces": sorted(item.name for item in others if item.is_namespace),
        "other API groups": sorted({item.defines for item in others if item.is_crd}),
    }
    listed = [f"{why}: {some(names, 3)}" for why, names in by_reason.items()]
    rest = [f"and {len(listed) - _SHOWN} more, in the report"] if len(listed) > _SHOWN else []
    return [*listed[:_SHOWN], *rest, *(f"{why}: {some(names, 50)}" for why, names in untouched.items() if names)]


def _tls_secrets(run: Run) -> set[str]:
    secrets = run.api.items(SECRETS.path(run.options["rancher_namespace"]), labels="owner!=helm")
    # A private CA's Secret is not of the TLS type.
    return {s["metadata"]["uid"] for s in secrets if {"tls.crt", "cacerts.pem"} & set(s.get("data") or {})}


def _user(run: Run) -> Json:
    review = Resource("authentication.k8s.io", "v1", "selfsubjectreviews", "SelfSubjectReview")
    try:
        answer = run.api.request("POST", review.path(), {"apiVersion": review.api_version, "kind": review.kind})
    except ApiError as error:
        if error.status != 404:  # Kubernetes before 1.28 cannot say.
            raise
        return {}
    return dict(answer["status"]["userInfo"])


def propose(run: Run) -> Proposal:
    if "/k8s/clusters/" in run.api.configuration.host:
        message = "The kubeconfig goes through Rancher, so the cleanup would cut its own connection."
        return Proposal([blocker("cleanup_proxied", message, checks.OWN_KUBECONFIG)])
    seen = run.memory["survey"] = survey.take(run.api)
    earlier = run.unfinished.plan.get("scope") if run.unfinished else None
    scope, reasons = recognise(seen.items, run.options, earlier)
    verdict = judge(seen.items, scope, reasons)
    if findings := list(checks.downstream(verdict)):
        return Proposal(findings)
    findings += checks.unknown_keeps(verdict)
    if not (verdict.doomed or verdict.finalized or earlier):
        return Proposal(findings)
    findings += [*checks.controllers(verdict), *checks.consequences(verdict, _tls_secrets(run))]
    findings += [*checks.own_access(verdict, _user(run)), *checks.silence(seen.silent)]
    folder = run.options["export_dir"]
    if folder and _awx.ends_with_job(folder, run.working_dir):
        message = f"The export in {folder} would be deleted with this job, and nothing else keeps those objects."
        findings.append(blocker("job_files_lost", message, f"{_awx.EXPORT_FIX} Or unset it."))
    subject = {"scope": scope.freeze(), "export_dir": folder}
    held = {item.name for item in verdict.spared if item.is_namespace}
    details = {
        **subject,
        "kinds": dict(Counter(item.kind for item in verdict.doomed)),
        "held": sorted(held & scope.namespaces),
        "spared": _spared_rows(verdict),
        "finalizers": len(verdict.finalized),
    }
    others = {i: "not Rancher's" for i in verdict.survivors if i.is_namespace or i.is_crd}
    report = {
        "delete": _listed(verdict.doomed),
        "spared": _listed({**others, **verdict.spared}),
        "release": _listed(
            {**dict.fromkeys(verdict.finalized, "Rancher's finalizer"), **dict.fromkeys(verdict.tied, "its owner goes")}
        ),
    }
    return Proposal(findings, subject, details, report=report)


def _wrapped(texts: Iterable[str]) -> list[str]:
    options: Json = {"subsequent_indent": "  ", "break_on_hyphens": False, "break_long_words": False}
    return [line for text in texts for line in textwrap.wrap(text, WIDTH - LABEL, **options)]


def describe(proposal: Proposal) -> Iterator[str]:
    plan = proposal.details
    by_group = defaultdict(list)
    for kind, count in sorted(plan["kinds"].items()):
        plural, _, group = kind.partition(".")
        by_group[group].append(f"{count} {plural}")
    namespaces = [name for name in plan["scope"]["namespaces"] if name not in plan["held"]]
    kinds = [f"{group or 'core'}: {', '.join(counts)}" for group, counts in sorted(by_group.items())]
    heading = f"{sum(plan['kinds'].values())} objects. The report's `delete` names each, and says why."
    yield from rows("Delete", _wrapped([heading, *kinds]))
    lists = {
        "the namespaces": namespaces,
        "all but what is spared in": [name for name in plan["held"] if name not in plan["scope"]["keep"]],
        "the API groups": [name for name in plan["scope"]["groups"] if name not in plan["scope"]["keep"]],
    }
    yield from rows("Scope", _wrapped(f"{title} {', '.join(names)}" for title, names in lists.items() if names))
    yield from rows("Spare", _wrapped(plan["spared"]))
    yield from rows("Release", [f"{plan['finalizers']} surviving objects from Rancher's finalizers"])
    yield from rows("Export", [f"first, to {plan['export_dir']}" if plan["export_dir"] else "nothing"])
    yield from rows("Undo", ["none: only a Restore from a backup brings Rancher back"])
