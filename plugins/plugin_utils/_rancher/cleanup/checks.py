"""What blocks a cleanup, and what the operator should know before confirming it."""

from __future__ import annotations

from collections.abc import Iterator

from ....module_utils._findings import Finding, blocker, warning
from ....module_utils._types import Json
from ..._output.text import some
from . import known, sparing
from .item import BINDINGS, CLAIMS, SERVERS, Item, reference, within
from .ownership import Verdict
from .recognition import is_capi_controller, is_server

OWN_KUBECONFIG = "Use the cluster's own kubeconfig, such as rke2.yaml."
_NAMED = 8
_EVERYONE = {"system:authenticated", "system:serviceaccounts"}


def _names(items: list[Item]) -> str:
    return some(sorted("/".join(filter(None, (item.namespace, item.name))) for item in items), _NAMED)


def _agents(verdict: Verdict) -> list[Item]:
    return [item for item in verdict.items if item.ref == "deployments.apps/cattle-system/cattle-cluster-agent"]


def downstream(verdict: Verdict) -> Iterator[Finding]:
    if _agents(verdict) and not any(is_server(item, verdict.scope) for item in verdict.items):
        message = "This is a downstream cluster: it has Rancher's agent, and no Rancher server."
        fix = "Point lifeboat_kubeconfig at Rancher's own cluster. To detach this one, remove it in Rancher."
        yield blocker("cleanup_downstream", message, fix)


def controllers(verdict: Verdict) -> Iterator[Finding]:
    """A controller that sees a cluster or a machine being deleted destroys the real thing."""
    has_capi = any(within(item.group, known.CAPI) for item in verdict.doomed)
    for item in verdict.survivors if verdict.doomed else []:
        if item.kind not in SERVERS or verdict.spared.get(item) == sparing.OPERATOR:
            continue
        is_ranchers = item.namespace in known.CONTROLLER_NAMESPACES or is_server(item, verdict.scope)
        is_running = item.spec.get("replicas", 1) or (item.body.get("status") or {}).get("replicas")
        if is_running and (is_ranchers or (has_capi and is_capi_controller(item))):
            message = f"{item.ref} would keep running, and could destroy the machines whose objects are deleted."
            fix = f"Run `kubectl -n {item.namespace} scale {item.kind}/{item.name} --replicas=0`"
            other = "take it out of lifeboat_keep" if item in verdict.spared else "correct lifeboat_rancher_namespace"
            yield blocker("cleanup_controller_running", message, f"{fix}, or {other}." if is_ranchers else f"{fix}.")


def own_access(verdict: Verdict, user: Json) -> Iterator[Finding]:
    """The cleanup must not delete the account, or the only binding, that it runs with."""
    name, groups = user.get("username", ""), set(user.get("groups") or []) - _EVERYONE
    account = name.replace("system:serviceaccount:", "serviceaccounts/", 1).replace(":", "/")

    def names_user(subject: Json) -> bool:
        if subject["kind"] == "ServiceAccount":
            return bool(reference("serviceaccounts", subject.get("namespace", ""), subject["name"]) == account)
        return subject["name"] in (groups if subject["kind"] == "Group" else [name])

    grants = [i for i in verdict.items if i.kind == BINDINGS[0] and any(map(names_user, i.body.get("subjects") or []))]
    if (grants and all(i in verdict.doomed for i in grants)) or any(i.ref == account for i in verdict.doomed):
        message = f"{name} has its access from Rancher, so the cleanup would lock itself out."
        yield blocker("cleanup_proxied", message, OWN_KUBECONFIG)


def unknown_keeps(verdict: Verdict) -> Iterator[Finding]:
    matched = {name for item, why in verdict.spared.items() if why == sparing.KEPT for name in sparing.names_for(item)}
    for text in sorted(verdict.scope.keep):
        if sparing.entry(text) not in matched:
            fix = "Write a namespace, an API group, KIND/NAME or KIND/NAMESPACE/NAME."
            yield blocker("cleanup_keep_unknown", f"lifeboat_keep names {text}, which matches nothing.", fix)


def _backups(verdict: Verdict) -> Iterator[Finding]:
    backups = [item for item in verdict.items if item.kind == f"backups.{known.BACKUP_GROUP}"]
    if not any((item.body.get("status") or {}).get("filename") for item in backups):
        fix = "Run lifeboat.kube.rancher_server_backup first, unless you have an archive elsewhere."
        yield warning("cleanup_no_backup", "No Backup has completed, and a cleanup cannot be undone.", fix)
    if recurring := [item for item in backups if item.spec.get("schedule")]:
        message = f"{_names(recurring)} will go on backing up an empty cluster, and retention deletes the old archives."
        yield warning("cleanup_backup_schedule", message, "Copy the archive that you need, or delete that Backup.")


def consequences(verdict: Verdict, tls_secrets: set[str]) -> Iterator[Finding]:
    yield from _backups(verdict)
    doomed = list(verdict.doomed)
    if clusters := [i for i in doomed if i.kind == f"clusters.{known.MANAGEMENT}" and i.name != "local"]:
        message = (
            f"The downstream clusters {_names(clusters)} keep their machines and workloads, but lose Rancher's "
            "logins, kubeconfigs, provisioning and Fleet until a backup is restored."
        )
        yield warning("cleanup_clusters", message, "Get a kubeconfig for each that does not go through Rancher.")
    if any(agent in verdict.doomed for agent in _agents(verdict)):
        message = "Another Rancher manages this cluster, and its agent is deleted too."
        yield warning("cleanup_clusters", message, "Register this cluster there again afterwards.")
    if secrets := [item for item in doomed if item.uid in tls_secrets]:
        fix = f"Set lifeboat_export_dir, or keep one with lifeboat_keep={secrets[0].ref}."
        yield warning("cleanup_tls_secrets", f"The TLS Secrets {_names(secrets)} are deleted.", fix)
    if claims := [item for item in doomed if item.kind == CLAIMS]:
        message = f"The volume claims {_names(claims)} are deleted, and their data too unless the volume is retained."
        yield warning("cleanup_volumes", message, f"Keep one with lifeboat_keep={claims[0].ref}.")


def silence(silent: list[str]) -> Iterator[Finding]:
    if silent:
        message = f"No answer from {some(silent, _NAMED)}, so the plan cannot list those objects."
        fix = "Nothing, if they are Rancher's: they go all the same. Otherwise repair the service behind them."
        yield warning("cleanup_api_down", message, fix)
