"""Merging one run into its runbook's file, which other jobs write too."""

from __future__ import annotations

import contextlib
import fcntl
import hashlib
import os
from collections.abc import Iterator

from .._errors import LifeboatError
from .._host import files
from .._host.waiting import retry
from .._types import Json
from . import textfile

_MAX_SIZE = 64 << 20


def _after(order: Json, entry: Json, succeeded: bool, values: Json) -> Json:
    """A value stands until a run measures it again, or withdraws it with None."""
    merged = {
        "last_success_timestamp_seconds": 0,
        **entry.get("values", {}),
        **values,
        "last_run_timestamp_seconds": order["finished"],
        "last_run_duration_seconds": order["seconds"],
        "last_run_success": int(succeeded),
        **({"last_success_timestamp_seconds": order["finished"]} if succeeded else {}),
    }
    return {**entry, "values": {name: value for name, value in merged.items() if value is not None}}


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def _unknown(order: Json) -> Json:
    """Stands for a failure that belongs to no cluster, until the same job runs again.

    That job is known by its hosts' names alone, as the cure may be another address.
    """
    hosts = sorted(map(_digest, order["play"]))
    name = f"unknown-{_digest(' '.join(hosts))}"
    label = f"unknown ({min(order['unplaced'])})" if order["unplaced"] else "unknown"
    return {"id": name, "label": label, "hosts": hosts, "is_known": False}


def merge(earlier: list[Json], order: Json) -> list[Json]:
    """order is what plugin_utils/_output/metrics.py makes of a run."""
    play, unplaced = set(map(_digest, order["play"])), set(order["unplaced"].values())
    entries = {each["id"]: each for each in earlier if each["is_known"] or play.isdisjoint(each["hosts"])}
    seen = {cluster["id"] for cluster in order["clusters"]}
    # A cluster whose hosts cannot be read has no id today, but its hosts are remembered.
    lost = [each for each in entries.values() if each["id"] not in seen and unplaced.intersection(each["hosts"])]
    for entry in lost:
        entries[entry["id"]] = _after(order, entry, False, {})
    for cluster in order["clusters"]:
        old = entries.get(cluster["id"], {})
        # By default a label is the first host that answers. It must not change while that one is down.
        is_default = cluster["label"] in order["play"] and old.get("label") in order["play"]
        label = old["label"] if is_default else cluster["label"]
        hosts = sorted({*cluster["hosts"], *unplaced.intersection(old.get("hosts", []))})
        entry = {**old, "id": cluster["id"], "label": label, "hosts": hosts, "is_known": True}
        entries[cluster["id"]] = _after(order, entry, cluster["succeeded"], cluster["values"])
    if order["has_stray_failure"] and not lost:
        entry = _unknown(order)
        entries[entry["id"]] = _after(order, entry, False, {})
    return list(entries.values())


@contextlib.contextmanager
def _locked(folder: str, timeout: float) -> Iterator[None]:
    """The folder is locked, as the file is replaced, and a lock file would belong to whoever came first."""
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)

    def attempt() -> None:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise LifeboatError("Another process holds it.") from None

    try:
        retry(attempt, timeout=timeout, what=f"the lock on {folder}", fix="Find that process with lslocks.")
        yield
    finally:
        os.close(descriptor)


def run(order: Json) -> Json:
    folder = os.path.expanduser(order["folder"])
    if not os.path.isabs(folder):
        raise LifeboatError(f"{folder} is a relative path.", "Give lifeboat_metrics_dir as an absolute path.")
    path = os.path.join(folder, f"lifeboat_{order['runbook']}.prom")
    try:
        with _locked(files.make_folder(folder, 0o755), order["timeout"]):
            entries = merge(textfile.parse(files.read_text(path, _MAX_SIZE) or "", path), order)
            # node_exporter has a user of its own. It passes over the temporary file, whose name lacks .prom.
            files.write_atomically(path, textfile.render(order["runbook"], entries), 0o644)
    except OSError as error:
        fix = "Make lifeboat_metrics_dir a folder that this user can write to."
        raise LifeboatError(f"{path}: {error.strerror or error}.", fix) from None
    return {"path": path}
