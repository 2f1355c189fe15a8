"""The operator's own Secrets. The full ResourceSet selects them, so a restore would prune or overwrite them.

Without today's key and credentials, the safety backup could not be read. Copies wait in kube-system meanwhile.
"""

from __future__ import annotations

import hashlib
from collections.abc import Iterable

from ....module_utils._types import Json
from ..._kube.api import Api
from ..._kube.resources import SECRETS
from .. import journal, operator

_LABEL, _ORIGIN = "lifeboat.kube/kept", "lifeboat.kube/origin"


def needed(api: Api, locations: Iterable[Json | None]) -> set[tuple[str, str]]:
    """As (namespace, name). locations are in the shape of `storageLocation.s3`."""
    own = api.items(SECRETS.path(operator.NAMESPACE), fields="type=Opaque", metadata_only=True)
    named = [each for each in locations if each and each.get("credentialSecretName")]
    return {
        *((operator.NAMESPACE, each["metadata"]["name"]) for each in own),
        *((each["credentialSecretNamespace"], each["credentialSecretName"]) for each in named),
    }


def _copies(api: Api) -> list[Json]:
    return list(api.items(SECRETS.path(journal.NAMESPACE), labels=_LABEL))


def keep(api: Api, places: set[tuple[str, str]]) -> None:
    """An earlier copy stays: a restore may have changed the original since."""
    for namespace, name in sorted(places):
        origin = f"{namespace}/{name}"
        own_name = f"lifeboat-kept-{hashlib.sha256(origin.encode()).hexdigest()[:12]}"
        original = api.get(SECRETS.path(namespace, name))
        if original and not api.get(SECRETS.path(journal.NAMESPACE, own_name)):
            metadata = {"name": own_name, "labels": {_LABEL: "true"}, "annotations": {_ORIGIN: origin}}
            api.request("POST", SECRETS.path(journal.NAMESPACE), {"metadata": metadata, "data": original.get("data")})


def put_back(api: Api) -> None:
    for copy in _copies(api):
        namespace, _, name = copy["metadata"]["annotations"][_ORIGIN].partition("/")
        data = copy.get("data")

        def change(current: Json, data: Json | None = data) -> Json | None:
            return None if current.get("data") == data else {**current, "data": data}

        if not api.update(SECRETS.path(namespace, name), change):
            api.request("POST", SECRETS.path(namespace), {"metadata": {"name": name}, "data": data})


def release(api: Api) -> None:
    """Once no pass of the operator can change them again."""
    put_back(api)
    for copy in _copies(api):
        api.delete(SECRETS.path_of(copy))
