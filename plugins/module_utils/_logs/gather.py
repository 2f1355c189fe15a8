"""Everything that a diagnosis needs from one host, in one call that writes nothing."""

from __future__ import annotations

import contextlib
import functools
import glob
import ipaddress
import os
import re
import time
from collections.abc import Callable, Iterator

from .._errors import LifeboatError, failure
from .._etcd.probe import PROBE_TIMEOUT, probe
from .._host import files, systemd
from .._host.addresses import is_ip, is_loopback, join_address, resolve, split_address
from .._node import state
from .._types import Json
from .._walk import journal
from .._walk.workspace import Workspace
from . import readers
from .digest import digest

_MAX_PROBES = 32
# Given the seconds that it may take.
Reader = Callable[[float], Iterator[str]]


def _units(names: list[str]) -> Json:
    """Their commands and environments hold secrets, and stay here."""
    found = systemd.describe(names)
    return {name: {key: unit[key] for key in ("active", "ready", "enabled", "fenced")} for name, unit in found.items()}


def _readers(order: Json, units: Json, since: float) -> dict[str, Reader]:
    found: dict[str, Reader] = {unit: functools.partial(readers.journal, unit, since) for unit in units}
    for name in order["containers"]:
        found[f"{name} container"] = functools.partial(readers.container, name, since)
    for name, pattern in order["files"].items():
        if paths := glob.glob(pattern):
            found[name] = functools.partial(lambda paths, _: readers.files(paths, since), paths)
    return found


def _read(source: str, reader: Reader, order: Json, now: float, seconds: float) -> Json:
    problems = []

    def lines() -> Iterator[str]:
        try:
            # The digest's own deadline comes first, unless the program hangs.
            yield from reader(seconds + 1)
        except (LifeboatError, OSError) as error:
            problems.append(failure(error)["message"])

    since = now - order["hours"] * 3600
    log = digest(lines(), order["rules"], keep=order["keep"], since=since, now=now, seconds=seconds)
    if not log["lines"] and not problems and os.geteuid():
        problems.append("It shows nothing to this login. Run with --become.")
    is_cut = problems or (source.endswith(" container") and log["lines"] >= readers.CONTAINER_LINES)
    return {**log, "source": source, "complete": log["complete"] and not is_cut, "problem": next(iter(problems), None)}


def _may_be_a_machine(address: str) -> bool:
    try:
        host = split_address(address)[0]
    except ValueError:
        return False
    if not is_ip(host):
        return host != "localhost"
    parsed = ipaddress.ip_address(host)
    return not (parsed.is_link_local or parsed.is_multicast or parsed.is_unspecified)


def suspects(order: Json, logs: list[Json]) -> list[str]:
    """Those that the order names, the past members in etcd's log, and callers whose certificates it has refused."""
    named = list(order["addresses"])
    for entry in (entry for log in logs for entry in log["entries"]):
        named += entry["peer"][1:]
        if entry["caller"] and is_ip(entry["caller"]) and not is_loopback(entry["caller"]):
            named.append(join_address(entry["caller"], order["port"]))
    known = set(order["except"])
    return [each for each in dict.fromkeys(named) if each not in known and _may_be_a_machine(each)][:_MAX_PROBES]


def _probes(order: Json, logs: list[Json]) -> dict[str, str]:
    addresses = [each for each in suspects(order, logs) if not resolve(each) & set(order["except"])]
    return probe(addresses, ports=(), ca_data=order["ca_data"], timeout=PROBE_TIMEOUT)


def _last_reset(database: str) -> float | None:
    """A reset by hand logs to a terminal. These are all that it leaves."""
    names = (re.fullmatch(r"etcd-old-(\d{10})", name) for name in files.list_folder(database))
    times = [float(name[1]) for name in names if name]
    with contextlib.suppress(OSError):
        times.append(os.path.getmtime(os.path.join(database, "reset-flag")))
    return max(times, default=None)


def _present(layout: Json) -> Json:
    """A walk has changed the host since it was discovered."""
    found = state.collect({"layout": layout, "snapshot": None})
    return {
        "state": {name: found[name] for name in ("services", "etcd")},
        "journal": journal.read(Workspace(layout["state_dir"])),
    }


def run(order: Json) -> Json:
    """A part that fails is named in `problems`, and costs no other."""
    now, deadline = time.time(), time.monotonic() + order["seconds"]
    result: Json = {"now": now, "logs": [], "problems": {}}

    def attempt(part: str, work: Callable[[], object]) -> None:
        try:
            result[part] = work()
        except Exception as error:
            result["problems"][part] = failure(error)["message"]

    attempt("units", lambda: _units(order["units"]))
    waiting = _readers(order, result.get("units", {}), now - order["hours"] * 3600)
    for done, (source, reader) in enumerate(waiting.items()):
        share = max(deadline - time.monotonic(), 1) / min(len(waiting) - done, 2)
        result["logs"].append(_read(source, reader, order, now, share))
    if order["database"]:
        attempt("reset", lambda: _last_reset(order["database"]))
    if order["probes"]:
        attempt("probes", lambda: _probes(order["probes"], result["logs"]))
    if order["layout"]:
        attempt("present", lambda: _present(order["layout"]))
    return result
