"""The Rancher runbooks' journal: a ConfigMap, which outlives an AWX job. docs/architecture.md describes the format."""

from __future__ import annotations

import json

from ...module_utils._errors import LifeboatError
from ...module_utils._types import Json
from .._kube.api import Api, ApiError
from .._kube.resources import CONFIG_MAPS

FORMAT = 1
NAMESPACE, NAME = "kube-system", "lifeboat-rancher-journal"
_KEY = "journal.json"
# A ConfigMap holds 1 MiB.
_KEPT, _MAX_SIZE = 10, 900_000


def parse(text: str) -> Json:
    try:
        document = json.loads(text)
        if document["format"] > FORMAT:
            message = f"The journal {NAMESPACE}/{NAME} has format {document['format']}, from a later release."
            raise LifeboatError(message, "Upgrade lifeboat.kube.", "journal_unreadable")
        return {name: document[name] for name in ("format", "run", "operations")}
    except (ValueError, KeyError, TypeError):
        fix = "Delete that ConfigMap, which gives up resuming. Note Rancher's replica count from it first."
        raise LifeboatError(f"The journal {NAMESPACE}/{NAME} is damaged.", fix, "journal_unreadable") from None


class Journal:
    """Each write needs the version that was last read, so of two operators only the later goes on."""

    def __init__(self, api: Api) -> None:
        self._api = api
        self._stored = api.get(CONFIG_MAPS.path(NAMESPACE, NAME))
        blank: Json = {"format": FORMAT, "run": None, "operations": []}
        self.data: Json = parse((self._stored.get("data") or {}).get(_KEY, "")) if self._stored else blank

    @property
    def last(self) -> Json | None:
        return self.data["operations"][-1] if self.data["operations"] else None

    @property
    def open(self) -> Json | None:
        return self.last if self.last and self.last["state"] == "open" else None

    def find(self, plan_id: str | None) -> Json | None:
        return next((each for each in self.data["operations"] if each["plan"]["id"] == plan_id), None)

    def claim(self, plan: Json, run: str) -> Json:
        if not (operation := self.find(plan["id"])):
            if self.open:
                self.open["state"] = "superseded"
            operation = {"plan": plan, "state": "open", "results": {}, "finished": []}
            self.data["operations"] = [*self.data["operations"][1 - _KEPT :], operation]
        self.data["run"] = run
        self.save()
        return operation

    def save(self) -> None:
        while len(text := json.dumps(self.data, sort_keys=True)) > _MAX_SIZE and len(self.data["operations"]) > 2:
            del self.data["operations"][0]
        metadata = self._stored["metadata"] if self._stored else {"name": NAME, "namespace": NAMESPACE}
        body = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {_KEY: text}}
        method, name = ("PUT", NAME) if self._stored else ("POST", None)
        try:
            self._stored = self._api.request(method, CONFIG_MAPS.path(NAMESPACE, name), body)
        except ApiError as error:
            if error.status not in (404, 409):
                raise
            # A write whose answer was lost conflicts with itself when it is retried.
            current = self._api.get(CONFIG_MAPS.path(NAMESPACE, NAME))
            if not current or current.get("data") != body["data"]:
                fix = "Let it finish, or run your command again to take over."
                raise LifeboatError("Another run has taken over this Rancher.", fix, "locked") from None
            self._stored = current
