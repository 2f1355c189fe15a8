"""The second look at a server, once its layout is known: what runs, what is on disk, and what the journal says."""

from __future__ import annotations

import contextlib
import os

from .._distributions.protocol import Moves
from .._distributions.registry import distribution_for
from .._errors import LifeboatError
from .._etcd import data_dir
from .._etcd.client import Etcd
from .._etcd.grpc import EtcdDownError, EtcdError
from .._host import commands, files, processes
from .._snapshot.reader import read_member
from .._types import Json
from .._units import parse_version
from .._walk.journal import read as read_journal
from .._walk.workspace import Workspace
from . import kubectl
from .survey import live_nodes

_REFUSALS = ("permission denied", "user name", "authentication")


def _nodes(etcd: Etcd, prefix: str) -> list[Json]:
    """Also proves that etcd lets us read, which its status does not."""
    try:
        return live_nodes(etcd, prefix)
    except EtcdError as error:
        if any(word in error.message for word in _REFUSALS):
            raise
        return []


def _live(settings: Json, prefix: str) -> Json:
    etcd = Etcd(settings["endpoint"], timeout=5)
    try:
        status = {**etcd.status(), "members": etcd.members(), "quorum": False, "alarms": []}
        status["nodes"] = _nodes(etcd, prefix)
    except EtcdError as error:
        return {"status": None, "error": None if isinstance(error, EtcdDownError) else error.message}
    if status["leader"]:
        with contextlib.suppress(EtcdError):
            status["revision"] = etcd.require_quorum()
            status["quorum"] = True
            status["alarms"] = etcd.alarms()
    return {"status": status, "error": None}


def _stored(paths: Json, pending: Moves) -> Json | None:
    """Describe a member's files as they will be once the pending renames are done, or None if they are not whole."""
    database, wal_dir = paths["database"], paths["wal_dir"]
    for source, destination in pending:
        if not os.path.lexists(destination):
            database = database.replace(f"{destination}/", f"{source}/", 1)
            wal_dir = wal_dir.replace(f"{destination}/", f"{source}/", 1)
            wal_dir = os.path.dirname(source) if wal_dir == os.path.dirname(destination) else wal_dir
    try:
        identity = data_dir.identity(wal_dir)
        return {**read_member(database), **identity, "database": database} if identity else None
    except (LifeboatError, FileNotFoundError):
        return None


def _other_database(settings: Json, status: Json | None) -> str | None:
    """Name the database that the running etcd has open, if it is not the one that the configuration names."""
    if not status or data_dir.is_locked(settings["data_dir"]):
        return None
    for pid in processes.named("etcd"):
        if processes.on_host_network(pid) and processes.listens_on(pid, settings["endpoint"]["url"]):
            return next(iter(data_dir.open_databases(pid).values()), None)
    return None


def _version(service: Json) -> str | None:
    if service.get("version"):
        return str(service["version"])
    program = service.get("program", "")
    if os.path.basename(program) == service["component"] and commands.is_binary(program):
        with contextlib.suppress(LifeboatError):
            return ".".join(map(str, parse_version(commands.run([program, "--version"])))) or None
    return None


def _etcd_state(layout: Json, service: Json) -> Json:
    settings, distribution = layout["etcd"], distribution_for(layout)
    journal = read_journal(Workspace(layout["state_dir"]))
    settled = journal["pending"] or {**journal, "moves": []}
    folder = settings["data_dir"]
    live = _live(settings, (layout["apiserver"] or {}).get("prefix", "/registry"))
    member = os.path.join(os.path.realpath(folder), "member")
    return {
        **live,
        "version": live["status"]["version"] if live["status"] else _version(service),
        "stored": _stored(data_dir.live_paths(settings), settled["moves"]),
        "generation": settled["live"],
        "aside": [
            {**stored, "operation": operation, "generation": generation}
            for operation, generation in settled["aside"].items()
            if (stored := _stored(distribution.aside(operation), settled["moves"]))
        ],
        "other_database": _other_database(settings, live["status"]),
        "member_is_mount": files.is_mount(member),
        "dangling": os.path.islink(folder) and not os.path.exists(folder),
        "disk": files.disk(folder),
        "tool": distribution.restore_tool(),
    }


def _apiserver_state(settings: Json, service: Json, running: bool) -> Json:
    problem = kubectl.problem(settings)
    if running and not problem:
        try:
            kubectl.get(settings, "/version", timeout=3)
        except LifeboatError as error:
            # An API server that is down is what a restore is for. One that refuses us would fail the verification.
            problem = error.message if "logged in" in error.message or "x509" in error.message else None
    return {"version": _version(service), "kubectl_problem": problem}


def _pki(layout: Json) -> Json:
    sections = [layout[name] for name in ("etcd", "apiserver") if layout[name]]
    public = [path for section in sections for path in section["ca_files"] + section["certificate_files"]]
    if layout["apiserver"]:
        public += [endpoint["ca"] for endpoint in layout["apiserver"]["etcd_endpoints"] if endpoint["ca"]]
    private = [path for section in sections for path in section["key_files"]]
    return {
        "certificates": {path: files.read_certificates(path) for path in public},
        "missing_keys": [path for path in private if files.read_text(path) is None],
    }


def collect(layout: Json) -> Json:
    services = distribution_for(layout).services()
    configured = {service["component"]: service for service in layout["services"]}
    running = {service["component"] for service in services if service["running"]}
    state: Json = {"services": services, "pki": _pki(layout), "etcd": None, "apiserver": None}
    state["obstacles"] = distribution_for(layout).obstacles()
    if layout["etcd"]:
        state["etcd"] = _etcd_state(layout, configured["etcd"])
    if layout["apiserver"]:
        component = "kube-apiserver"
        state["apiserver"] = _apiserver_state(layout["apiserver"], configured[component], component in running)
    leftovers = [*distribution_for(layout).leftovers(), *Workspace(layout["state_dir"]).leftovers()]
    return {**state, "leftovers": [{"path": path, "size": files.tree_size(path)} for path in leftovers]}
