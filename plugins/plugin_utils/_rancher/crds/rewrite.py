"""Writing every object back, so that the API server stores it in the present storage version."""

from __future__ import annotations

import time
from collections.abc import Callable
from functools import partial

from ....module_utils._errors import LifeboatError
from ....module_utils._types import Json
from ..._kube.api import WORKERS, Api, in_parallel
from ..._kube.resources import Resource

_PROOFS = 4
_SAY_EVERY = 5


def _relabelled(item: Json, resource: Resource, leaving: list[str]) -> Json:
    """Server-side apply fails on an object whose managedFields name a version that has left the CRD."""
    gone = {f"{resource.group}/{version}" for version in leaving}
    if not (entries := item["metadata"].get("managedFields")):
        return item
    entries = [{**e, "apiVersion": resource.api_version} if e.get("apiVersion") in gone else e for e in entries]
    return {**item, "metadata": {**item["metadata"], "managedFields": entries}}


def _content(item: Json) -> Json:
    return {**item, "metadata": {**item["metadata"], "resourceVersion": None}}


def _write(api: Api, resource: Resource, leaving: list[str], item: Json) -> bool:
    """Return whether the encoding changed: a new revision with the same content."""
    read = item

    def change(current: Json) -> Json:
        nonlocal read
        read = current
        return _relabelled(current, resource, leaving)

    written = api.update(resource.path_of(item), change, item)
    return written is not None and written != read and _content(written) == _content(read)


def rewrite_all(
    api: Api, resource: Resource, leaving: list[str], before: Callable[[list[Json]], None], say: Callable[[str], None]
) -> list[Json]:
    """before sees each page first. Return the objects that were written earliest."""
    earliest: list[Json] = []
    count, said = 0, time.monotonic()
    for page in api.pages(resource.path()):
        before(page)
        in_parallel(partial(_write, api, resource, leaving), page)
        earliest, count = earliest or page[: 2 * WORKERS], count + len(page)
        if time.monotonic() - said >= _SAY_EVERY:
            said = time.monotonic()
            say(f"{resource.name}: {count} objects rewritten")
    return earliest


def prove(api: Api, resource: Resource, leaving: list[str], sample: list[Json] | None) -> None:
    """Write again until nothing is re-encoded.

    A server that lags accepts a write and keeps the newer encoding. One that does not lag then gives that object a
    new revision. A single server can only have lagged at the start, so the earliest objects are sample enough.
    """
    write = partial(_write, api, resource, leaving)
    if sample is not None:
        fresh = filter(None, in_parallel(api.get, map(resource.path_of, sample)))
        if not any(in_parallel(write, fresh)):
            return
    for _ in range(_PROOFS):
        if not sum(sum(in_parallel(write, page)) for page in api.pages(resource.path())):
            return
    message = f"The API servers disagree on how to store {resource.name}: its objects are re-encoded on every pass."
    raise LifeboatError(message, "Restart the API server that lags, and run this again.")
