"""The writes of one round. A refusal is noted, and the next round tries again."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import partial

from ....module_utils._types import Json
from ..._kube.api import Api, ApiError, in_parallel
from . import known, marks
from .item import ADMISSION, API_SERVICES, Item, within
from .ownership import Verdict

# From this many, one call deletes a whole collection.
_BULK = 8
# Without it, a CRD's objects would stay in etcd and come back with the next Rancher.
_CRD_CLEANUP = "customresourcecleanup.apiextensions.k8s.io"


class Removal:
    def __init__(self, api: Api, verdict: Verdict) -> None:
        self._api, self._verdict = api, verdict
        self.refusals: list[str] = []
        self.writes = 0

    def _each(self, calls: Iterable[Callable[[], object]]) -> bool:
        """Returns whether all went through."""

        def attempt(call: Callable[[], object]) -> str | None:
            try:
                call()
            except ApiError as error:
                if error.code == "api_unreachable" or error.status == 401:
                    raise
                return None if error.status == 404 else error.message
            return None

        answers = in_parallel(attempt, calls)
        self.refusals += filter(None, answers)
        self.writes += answers.count(None)
        return not any(answers)

    def _delete(self, item: Item) -> None:
        self._api.delete(item.path, {"preconditions": {"uid": item.uid}, "propagationPolicy": "Background"})

    def _remaining(self, item: Item, is_forced: bool) -> list[str]:
        """A live controller's finalizer gets its time first: it may have a load balancer or a disk to give back."""
        if is_forced or item.group in self._verdict.scope.groups or within(item.group, known.CAPI):
            return [each for each in item.finalizers if each == _CRD_CLEANUP]
        stopped = ("cattle.io", known.CAPI)
        return [each for each in item.finalizers if not any(within(marks.domain(each), name) for name in stopped)]

    def _collections(self, items: list[Item]) -> dict[str, list[Item]]:
        """Only where the scope covers any object that might appear there meanwhile."""
        scope, places = self._verdict.scope, defaultdict(list)
        shared = {(item.kind, item.namespace) for item in self._verdict.survivors}
        for item in items:
            is_covered = item.group in scope.groups or item.namespace in scope.namespaces
            if is_covered and (item.kind, item.namespace) not in shared:
                places[item.resource.path(item.namespace)].append(item)
        return {path: members for path, members in places.items() if len(members) >= _BULK}

    def delete(self, items: list[Item], is_forced: bool = False) -> bool:
        """Finalizers come off first, so that no controller is ever asked to tear anything down."""
        changes = {i: rest for i in items if (rest := self._remaining(i, is_forced)) != i.finalizers}
        bodies = {i: {"metadata": {"uid": i.uid, "finalizers": rest}} for i, rest in changes.items()}
        is_free = self._each(partial(self._api.patch, item.path, body) for item, body in bodies.items())
        fresh = [item for item in items if not item.is_terminating and (is_free or item not in changes)]
        bulk = self._collections(fresh) if is_free else {}
        covered = {item for members in bulk.values() for item in members}
        calls = [partial(self._api.delete, path, {"propagationPolicy": "Background"}) for path in bulk]
        return self._each([*calls, *(partial(self._delete, i) for i in fresh if i not in covered)]) and is_free

    def unhook(self) -> None:
        """With their pods gone, these would refuse writes and break discovery."""
        for kinds in (ADMISSION, (API_SERVICES,)):
            self.delete([item for item in self._verdict.doomed if item.kind in kinds], is_forced=True)

    def end_conversions(self) -> bool:
        """Returns whether there were any. Objects that are stored in another version can be listed afterwards."""
        crds = [item for item in self._verdict.doomed if item.is_crd and item.backends]
        change = {"spec": {"conversion": {"strategy": "None", "webhook": None}}}
        self._each(partial(self._api.patch, crd.path, change) for crd in crds)
        return bool(crds)

    def release(self, items: list[Item]) -> bool:
        """Take Rancher's finalizers, and the owners that go, off survivors."""

        def loosened(item: Item, body: Json) -> Json:
            metadata = body["metadata"]
            owners = [each for each in metadata.get("ownerReferences", []) if not self._verdict.is_going(each)]
            finalizers = [each for each in metadata.get("finalizers", []) if not marks.is_rancher_finalizer(each, item)]
            return {**body, "metadata": {**metadata, "ownerReferences": owners, "finalizers": finalizers}}

        return self._each(partial(self._api.update, i.path, partial(loosened, i)) for i in dict.fromkeys(items))

    def finalize(self, namespaces: list[Item]) -> None:
        """For those seen empty since they began to terminate. Kubernetes waits for ever if any API is down."""

        def finish(item: Item) -> None:
            self._api.delete(f"{item.path}/events")
            current = self._api.get(item.path)
            if current and current["metadata"]["uid"] == item.uid and current["spec"].get("finalizers"):
                self._api.request("PUT", f"{item.path}/finalize", {**current, "spec": {"finalizers": []}})

        self._each(partial(finish, item) for item in namespaces)
