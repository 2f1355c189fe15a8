"""What stays whatever marks it has: the backup operator with all that it needs, and lifeboat_keep."""

from __future__ import annotations

from collections.abc import Iterator

from ....module_utils._types import Json
from .. import journal
from . import known
from .item import BINDINGS, CLAIMS, RBAC, Item, reference

OPERATOR, KEPT = "the backup operator's", "in lifeboat_keep"
JOURNAL = reference("configmaps", journal.NAMESPACE, journal.NAME)


def names_for(item: Item) -> set[str]:
    """Every entry of lifeboat_keep that means this object."""
    kinds = (item.kind, item.resource.plural, item.resource.kind.lower())
    names = {reference(kind, item.namespace, item.name) for kind in kinds}
    return names | {item.namespace, item.group, item.defines, item.name if item.is_namespace else ""} - {""}


def entry(text: str) -> str:
    kind, slash, rest = text.partition("/")
    return f"{kind.lower()}{slash}{rest}"


def _is_operator(item: Item) -> bool:
    labelled = item.labels.get("app.kubernetes.io/name") == "rancher-backup"
    return item.kind == "deployments.apps" and (labelled or "backup-restore-operator" in item.images)


def _used_by(operator: Item) -> Iterator[tuple[str, str]]:
    pod = operator.pod_spec
    yield "serviceaccounts", pod.get("serviceAccountName") or "default"
    yield from (("secrets", each.get("name", "")) for each in pod.get("imagePullSecrets") or [])
    for volume in pod.get("volumes") or []:
        yield CLAIMS, volume.get("persistentVolumeClaim", {}).get("claimName", "")
        yield "secrets", volume.get("secret", {}).get("secretName", "")
        yield "configmaps", volume.get("configMap", {}).get("name", "")
    for container in pod.get("containers") or []:
        sources = [*(container.get("envFrom") or []), *(e.get("valueFrom", {}) for e in container.get("env") or [])]
        for source in sources:
            for key, kind in (("secret", "secrets"), ("configMap", "configmaps")):
                yield kind, (source.get(f"{key}Ref") or source.get(f"{key}KeyRef") or {}).get("name", "")


def _credentials(settings: Json, homes: set[str]) -> set[str]:
    name, namespace = settings.get("credentialSecretName"), settings.get("credentialSecretNamespace")
    return {reference("secrets", each, name) for each in ([namespace] if namespace else homes)} if name else set()


def _needs(items: list[Item], operators: list[Item], homes: set[str]) -> set[str]:
    needed = {o.ref for o in operators} | {reference(k, o.namespace, n) for o in operators for k, n in _used_by(o)}
    for operator in operators:
        env = {e["name"]: e.get("value") for c in operator.pod_spec["containers"] for e in c.get("env") or []}
        needed.add(reference("secrets", operator.namespace, env.get("DEFAULT_S3_BACKUP_STORAGE_LOCATION") or ""))
    for item in items:
        if item.group == known.BACKUP_GROUP:
            needed |= _credentials((item.spec.get("storageLocation") or {}).get("s3") or {}, homes)
            needed |= {reference("secrets", home, item.spec.get("encryptionConfigSecretName") or "") for home in homes}
        elif item.kind == "secrets":
            needed |= _credentials(item.body.get("names", {}), homes)
        elif item.kind in BINDINGS:
            subjects = item.body.get("subjects") or []
            if any(reference("serviceaccounts", s.get("namespace", ""), s["name"]) in needed for s in subjects):
                role = item.body["roleRef"]
                place = item.namespace if role["kind"] == "Role" else ""
                needed |= {item.ref, reference(f"{role['kind'].lower()}s.{RBAC}", place, role["name"])}
    return needed


def operator_homes(items: list[Item]) -> set[str]:
    return {known.BACKUP_NAMESPACE} | {item.namespace for item in items if _is_operator(item)}


def spared(items: list[Item], keep: set[str]) -> dict[Item, str]:
    operators = [item for item in items if _is_operator(item)]
    needed = _needs(items, operators, operator_homes(items))
    releases = {release + suffix for o in operators if (release := o.release) for suffix in ("", "-crd")}
    entries, found = {entry(text) for text in keep}, {}
    for item in items:
        # Rancher's projects put their own bindings into every namespace.
        is_home = item.namespace == known.BACKUP_NAMESPACE and item.group != RBAC
        if entries and entries & names_for(item):
            found[item] = KEPT
        elif item.ref == JOURNAL:
            found[item] = "Lifeboat's journal"
        elif (
            known.BACKUP_GROUP in (item.group, item.defines)
            or item.ref == f"namespaces/{known.BACKUP_NAMESPACE}"
            or ((is_home or item.ref in needed or item.release in releases) and not known.is_rancher_group(item.group))
        ):
            found[item] = OPERATOR
    return found
