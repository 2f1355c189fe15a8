"""Every kind, listed through the throw-away API server and counted against the snapshot."""

from __future__ import annotations

import time
from collections.abc import Callable, Collection, Iterator
from typing import NamedTuple, TypeVar

from .._errors import LifeboatError
from .._etcd.client import Etcd
from .._snapshot.kubernetes import classify
from .._snapshot.reader import Snapshot
from .._types import Json, Progress
from .apiserver import METADATA, Api, ApiError

T = TypeVar("T")
_CORE = "/api/v1"
_DEFINITIONS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
# Listing it would probe the scheduler and the controller manager on this host.
_NOT_STORED = ("componentstatuses",)
_SETTLING = 60


class Kind(NamedTuple):
    # As the snapshot reader names it.
    name: str
    path: str
    has_webhook: bool = False


def custom_kind(definition: Json) -> Kind | None:
    """At its storage version if that is served, which needs a webhook least often. None if it is not served."""
    spec, status = definition["spec"], definition.get("status", {})
    served = sorted((each for each in spec["versions"] if each["served"]), key=lambda each: not each["storage"])
    conditions = {each["type"]: each["status"] for each in status.get("conditions") or []}
    if not served or conditions.get("NamesAccepted") == "False":
        return None
    path = f"/apis/{spec['group']}/{served[0]['name']}/{spec['names']['plural']}"
    return Kind(definition["metadata"]["name"], path, spec.get("conversion", {}).get("strategy") == "Webhook")


class Census:
    def __init__(self, api: Api, etcd: Etcd, snapshot: Snapshot, unopened: list[str]) -> None:
        """unopened says how the values start for which the server was knowingly given no key."""
        self._api, self._etcd, self._snapshot = api, etcd, snapshot
        self._unopened = tuple(each.encode() for each in unopened)
        self._revision: int = snapshot.info["revision"]
        self._settled_by = time.monotonic() + min(_SETTLING, api.timeout)

    def _settled(self, ask: Callable[[], T], starting: Collection[int] = (404, 429, 503)) -> T:
        """A server that has just started takes a moment to serve each group."""
        while True:
            try:
                return ask()
            except ApiError as error:
                if error.status not in starting or time.monotonic() > self._settled_by:
                    raise
            time.sleep(0.1)

    def _resources(self, path: str) -> list[Json]:
        try:
            return list(self._settled(lambda: self._api.get(path), starting=(429, 503))["resources"])
        except ApiError as error:
            # The snapshot may register a group that this server has not switched on.
            if error.status in (404, 503) and path != _CORE:
                return []
            raise

    def _built_in(self, foreign: set[str], custom: Collection[str]) -> Iterator[Kind]:
        """From /, which has them all from the start. /apis fills up bit by bit."""
        paths = self._settled(lambda: self._api.get("/"))["paths"]
        for path in [_CORE, *(path for path in paths if path.startswith("/apis/") and path.count("/") == 3)]:
            group = path.split("/")[2]
            for resource in [] if group in foreign else self._resources(path):
                name = resource["name"]
                if "list" in resource["verbs"] and name not in _NOT_STORED and f"{name}.{group}" not in custom:
                    yield Kind(name, f"{path}/{name}")

    def _all(self, path: str, keep: Callable[[Json], T]) -> list[T]:
        try:
            return self._settled(lambda: [keep(each) for each in self._api.items(path, self._revision)])
        except ApiError:
            return []  # It is a kind like the others, so its own listing reports that.

    def _kinds(self) -> list[Kind]:
        custom = dict(self._all(_DEFINITIONS, lambda each: (each["metadata"]["name"], custom_kind(each))))
        services = self._all("/apis/apiregistration.k8s.io/v1/apiservices", lambda each: each["spec"])
        foreign = {each["group"] for each in services if each.get("service")}
        own = [kind for name, kind in custom.items() if kind and name.partition(".")[2] not in foreign]
        # Some are served twice, as Events are.
        found: dict[str, Kind] = {}
        for kind in [*self._built_in(foreign, custom), *own]:
            found.setdefault(kind.name, kind)
        return list(found.values())

    def _holds_unopened(self, name: str) -> bool:
        prefix = self._snapshot.info["prefix"]
        keys = [key for key in self._snapshot.index if (classify(key, prefix) or [""])[0] == name]
        folders = {key.rpartition(b"/")[0] + b"/" for key in keys if self._unopened}
        values = (pair for folder in folders for pair in self._etcd.values(folder))
        return any(value.startswith(self._unopened) for _, value in values)

    def _count(self, kind: Kind) -> int:
        return self._settled(lambda: sum(1 for _ in self._api.items(kind.path, self._revision, METADATA)))

    def take(self, progress: Progress) -> Json:
        """Raises LifeboatError for a kind that cannot be read, or that has another count."""
        stored: dict[str, int] = self._snapshot.info["resources"]
        counts: dict[str, int] = {}
        passed_over: dict[str, list[str]] = {"needs_webhook": [], "needs_key": []}
        problems = []
        for kind in self._kinds():
            progress(f"listing {kind.name}")
            try:
                counts[kind.name] = self._count(kind)
            except ApiError as error:
                if kind.has_webhook and "conversion webhook" in error.message:
                    passed_over["needs_webhook"].append(kind.name)
                elif self._holds_unopened(kind.name):
                    passed_over["needs_key"].append(kind.name)
                else:
                    problems.append(f"{kind.name} cannot be listed: {error.message}")
                continue
            if counts[kind.name] != (expected := stored.get(kind.name, 0)):
                problems.append(f"it lists {counts[kind.name]} {kind.name}, and the file holds {expected}")
        if problems:
            more = f" Likewise {len(problems) - 1} more kinds." if problems[1:] else ""
            fix = "Check the encryption keys and the API server's release. If those are right, the object is damaged."
            raise LifeboatError(f"Through the API server, {problems[0].rstrip('.')}.{more}", fix)
        return {
            "kinds": len(counts),
            "objects": sum(counts.values()),
            "secrets_decrypted": counts.get("secrets"),
            **passed_over,
            "not_served": sorted(set(stored).difference(counts, *passed_over.values())),
        }
