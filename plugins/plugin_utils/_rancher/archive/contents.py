"""What is kept of an archive's members as they pass. No Secret's data is."""

from __future__ import annotations

import json
import re
from typing import Any

from ....module_utils._errors import LifeboatError
from ....module_utils._types import Json
from . import definitions
from .keys import Keys, at_rest
from .members import corrupt, repacked

CRDS = "customresourcedefinitions.apiextensions.k8s.io"
SETTINGS = "settings.management.cattle.io"
MACHINES = "machines.cluster.x-k8s.io"
FILTERS = "filters/filters.json"
_MEMBER = re.compile(r"([a-z0-9-]+\.[a-z0-9.-]*)#v\w+/(?:([a-z0-9-]+)/)?(?!\._)([^/]+)\.json", re.ASCII)
# The operator drops references to these, and restores their dependants all the same.
_UNNEEDED_OWNERS = ("GlobalRole", "RoleTemplate")

# An object's resource, namespace and name.
Key = tuple[str, str, str]


def _document(member: str, data: bytes) -> Json:
    try:
        document: Any = json.loads(data.decode())
    except (ValueError, RecursionError):
        document = None
    if not isinstance(document, dict):
        raise corrupt(f"{member!r} is not a JSON object")
    return document


class Contents:
    def __init__(self, keys: Keys | None) -> None:
        self._keys = keys
        self.names: dict[str, set[tuple[str, str]]] = {}
        self.crds: list[Json] = []
        self.filters: Json | None = None
        self.settings: dict[str, str] = {}
        self.provisioned: list[str] = []
        # Members that the operator passes over.
        self.skipped: list[str] = []
        self.encrypted = False
        # The resources of which something could not be decrypted, and the first reason for each code.
        self.unread: set[str] = set()
        self.key_errors: dict[str, LifeboatError] = {}
        # Objects as references name them: API version, kind, namespace and name.
        self._present: dict[tuple[str, str, str, str], Key] = {}
        self._owners: dict[Key, list[tuple[str, str, str]]] = {}

    def add(self, member: str, data: bytes | None) -> None:
        """Raises LifeboatError."""
        if data is None:
            raise repacked(f"{member!r} is a link or a special file")
        if member.startswith("./"):
            raise repacked("its names start with ./, on which the operator crashes")
        if member == FILTERS:
            self.filters = _document(member, data)
        elif match := _MEMBER.fullmatch(member):
            if "filters" in member:
                self.skipped.append(member)
            else:
                self._add_object(member, (match[1].rstrip("."), match[2] or "", match[3]), data)
        elif member != "filters/statussubresource.json":
            raise repacked(f"{member[:200]!r} is not RESOURCE.GROUP#VERSION/[NAMESPACE/]NAME.json")

    def _add_object(self, member: str, key: Key, data: bytes) -> None:
        self.names.setdefault(key[0], set()).add(key[1:])
        plain = self._open(key, at_rest(member, data)) if data.startswith(b'"') else data
        if plain is None:
            self.unread.add(key[0])
            return
        try:
            self._note(key, _document(member, plain))
        except (LookupError, TypeError, AttributeError):
            raise corrupt(f"{member!r} is not a Kubernetes object of its kind") from None

    def _open(self, key: Key, sealed: bytes) -> bytes | None:
        # That is how the identity provider writes.
        if not sealed.startswith(b"k8s:enc:"):
            return sealed
        self.encrypted = True
        try:
            return self._keys.open(*key, sealed) if self._keys else None
        except LifeboatError as error:
            self.key_errors.setdefault(error.code, error)
            return None

    def _note(self, key: Key, item: Json) -> None:
        resource, namespace, name = key
        metadata = item["metadata"]
        self._present[str(item.get("apiVersion")), str(item.get("kind")), namespace, name] = key
        owners = [(str(o["apiVersion"]), str(o["kind"]), str(o["name"])) for o in metadata.get("ownerReferences") or []]
        if owners := [o for o in owners if o[1] not in _UNNEEDED_OWNERS and ("/" in o[0] or o[0] == "v1")]:
            self._owners[key] = owners
        if resource == CRDS:
            self.crds.append(definitions.normalised({**item, "metadata": {**metadata, "name": name}}))
        elif resource == SETTINGS and name in ("server-version", "server-url") and item.get("value"):
            self.settings[name] = str(item["value"])
        elif resource == "clusters.provisioning.cattle.io" and (item.get("spec") or {}).get("rkeConfig") is not None:
            self.provisioned.append(name)

    def orphans(self) -> set[Key]:
        """What the operator leaves out without a word: objects whose owner is absent, and all that those own."""
        if self.unread:
            return set()
        dependants: dict[Key | None, list[Key]] = {}
        for key, owners in self._owners.items():
            for version, kind, name in owners:
                owner = self._present.get((version, kind, key[1], name)) or self._present.get((version, kind, "", name))
                dependants.setdefault(owner, []).append(key)
        found: set[Key] = set()
        waiting = dependants.pop(None, [])
        while waiting:
            found.add(key := waiting.pop())
            waiting += dependants.pop(key, [])
        return found
