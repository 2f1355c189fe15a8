"""Given a scope and the cluster's objects: what goes, what stays, and what must be cut loose first."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace

from ....module_utils._types import Json
from . import known, marks, sparing
from .item import Item, group_of
from .scope import Scope

_NEVER = ("nodes", "persistentvolumes")


@dataclass
class Verdict:
    scope: Scope
    items: list[Item]
    # Each with its reason.
    doomed: dict[Item, str]
    spared: dict[Item, str]

    def __post_init__(self) -> None:
        self.survivors = [item for item in self.items if item not in self.doomed]
        self._going, self._staying = {item.uid for item in self.doomed}, {item.uid for item in self.survivors}

    def is_going(self, owner: Json) -> bool:
        """The garbage collector would take a survivor along with such an owner."""
        is_ranchers = group_of(owner["apiVersion"]) in self.scope.groups
        return owner["uid"] in self._going or (is_ranchers and owner["uid"] not in self._staying)

    @property
    def tied(self) -> list[Item]:
        return [item for item in self.survivors if any(map(self.is_going, item.owners))]

    @property
    def finalized(self) -> list[Item]:
        """Survivors that could never be deleted once Rancher has gone."""
        return [i for i in self.survivors if any(marks.is_rancher_finalizer(each, i) for each in i.finalizers)]


def _spread(found: dict[Item, str], items: list[Item], reason: Callable[[Item, Item], str | None]) -> None:
    """To what they own, and so on down."""
    dependents = defaultdict(list)
    for item in items:
        for owner in item.owners:
            dependents[owner["uid"]].append(item)
    waiting = list(found)
    while waiting:
        parent = waiting.pop()
        for child in dependents[parent.uid]:
            if child not in found and (why := reason(child, parent)):
                found[child] = why
                waiting.append(child)


def _is_exempt(item: Item) -> bool:
    """No mark or owner makes these Rancher's."""
    is_builtin = "kubernetes.io/bootstrapping" in item.labels or item.group in known.DISTRIBUTION_GROUPS
    return is_builtin or item.is_namespace or item.is_crd or item.kind in _NEVER


def _why(item: Item, scope: Scope) -> str | None:
    if item.is_namespace:
        return "Rancher's namespace" if item.name in scope.namespaces else None
    if (group := item.defines or item.group) in scope.groups:
        return f"API group {group}"
    if item.is_crd:
        return "installed by Rancher" if item.name in scope.borrowed else None
    if item.namespace in scope.namespaces:
        return f"in namespace {item.namespace}"
    return None if _is_exempt(item) else marks.why(item, scope)


def _hold(doomed: dict[Item, str], spared: dict[Item, str], items: list[Item], scope: Scope) -> None:
    """Deleting a namespace or a CRD would delete the survivors in it."""
    survivors = [item for item in items if item not in doomed]
    places, kinds = {item.namespace: item for item in survivors}, {item.kind: item for item in survivors}
    groups = {item.group: item for item in survivors if item.group not in scope.groups}
    for item in [each for each in doomed if each.is_namespace or each.is_crd]:
        if held := places.get(item.name) if item.is_namespace else kinds.get(item.name) or groups.get(item.defines):
            del doomed[item]
            spared[item] = f"needed by {held.ref}"
    for item in [each for each in doomed if each.namespace in places and (each.kind, each.name) in known.FIXTURES]:
        del doomed[item]


def judge(items: list[Item], scope: Scope, reasons: Json | None = None) -> Verdict:
    """reasons says why each namespace counts."""
    spared = sparing.spared(items, scope.keep)

    def inherited(child: Item, parent: Item) -> str | None:
        # Rancher's catalog hangs an App on each Helm release.
        return None if spared[parent] != sparing.KEPT and child.group in scope.groups else spared[parent]

    _spread(spared, items, inherited)
    # A kept namespace keeps the roles, webhooks and CRDs that its releases and accounts have elsewhere.
    kept: Collection[str] = {item.name for item, why in spared.items() if item.is_namespace and why == sparing.KEPT}
    releases = {release for release in scope.releases if release.partition("/")[0] not in kept}
    theirs = {i.name for i in items if i.is_crd and (i.release.partition("/")[0] in kept or i.backends & set(kept))}
    active = replace(
        scope, namespaces=scope.namespaces - set(kept), releases=releases, borrowed=scope.borrowed - theirs
    )
    doomed = {item: why for item in items if item not in spared and (why := _why(item, active))}
    by_uid = {item.uid: item for item in items}

    def owned(child: Item, parent: Item) -> str | None:
        is_orphaned = all(by_uid.get(owner["uid"]) in doomed for owner in child.owners)
        return f"owned by {parent.ref}" if is_orphaned and child not in spared and not _is_exempt(child) else None

    _spread(doomed, items, owned)
    _hold(doomed, spared, items, scope)
    doomed.update({i: reasons[i.name] for i in doomed if i.is_namespace and reasons and i.name in reasons})
    return Verdict(scope, items, doomed, spared)
