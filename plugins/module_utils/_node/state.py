"""The second look at a server, once its layout is known: what runs, what is on disk, and what the journal says."""

from __future__ import annotations

import contextlib
import os
import pwd

from .._distributions.protocol import Inspected, Moves
from .._distributions.registry import distribution_for, inspected
from .._distributions.rke1.host import Rke1
from .._distributions.rke1.visibility import SNAPSHOT_DIR
from .._errors import LifeboatError
from .._etcd import data_dir
from .._etcd.client import Etcd
from .._etcd.grpc import EtcdDownError, EtcdError
from .._host import commands, files, processes
from .._snapshot.kubernetes import object_uid
from .._snapshot.reader import read_member
from .._types import Json
from .._units import parse_version
from .._walk.journal import read as read_journal
from .._walk.workspace import Workspace
from . import kubectl, s3_secret, snapshot_folder, storage
from .nodes import live_nodes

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
        status["cluster_uid"] = (
            object_uid(etcd.get(f"{prefix}/namespaces/kube-system".encode()) or b"") if status["nodes"] else None
        )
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


def _etcd_state(layout: Json, distribution: Inspected, service: Json) -> Json:
    settings = layout["etcd"]
    journal = read_journal(Workspace(layout["state_dir"]))
    settled = journal["pending"] or {**journal, "moves": []}
    folder = settings["data_dir"]
    live = _live(settings, (layout["apiserver"] or {}).get("prefix", "/registry"))
    # What is renamed: RKE2 and K3s need the whole folder to be.
    moved = folder if layout["supervisor"] else os.path.join(os.path.realpath(folder), "member")
    is_stuck = files.is_mount(os.path.realpath(moved)) or (layout["supervisor"] and os.path.islink(moved))
    return {
        **live,
        "version": live["status"]["version"] if live["status"] else _version(service),
        "stored": _stored(data_dir.live_paths(settings), settled["moves"]),
        "generation": settled["live"],
        "aside": [
            {**stored, "operation": operation, "generation": generation}
            for operation, generation in settled["aside"].items()
            if (stored := _stored(distribution_for(layout).aside(operation), settled["moves"]))
        ],
        "other_database": _other_database(settings, live["status"]),
        "immovable": moved if is_stuck else None,
        "dangling": os.path.islink(folder) and not os.path.exists(folder),
        "disk": files.disk(folder),
        "exists": os.path.isdir(folder),
        "size_on_disk": files.tree_size(os.path.join(folder, "member")),
        "tool": distribution.restore_tool(),
    }


def _apiserver_state(settings: Json, service: Json, running: bool) -> Json:
    # RKE2 and K3s put their kubectl and kubeconfig in place when they start.
    problem = kubectl.problem(settings) if running or "kubectl" not in settings else None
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


def _supervisor_state(layout: Json, api_runs: bool, snapshot: str | None) -> Json:
    """Its snapshot folder and Secret are known only once the configuration has been parsed."""
    settings = layout["supervisor"]
    user = layout["distribution"] if settings["lists_snapshot_dir"] else None
    state: Json = {"storage": storage.collect(layout["state_dir"], layout["snapshot_dir"], snapshot, used_by=user)}
    if settings["s3_secret"] and api_runs:
        state["s3_secret"] = s3_secret.read(layout["apiserver"], settings["s3_secret"])
    with contextlib.suppress(KeyError):
        state["etcd_user"] = pwd.getpwnam("etcd").pw_uid
    return state


def _rke1_state(layout: Json, snapshot: str | None) -> Json:
    """`rke` uses its own folder, wherever else lifeboat_snapshot_dir points."""
    user = "rke1" if layout["snapshot_dir"] == SNAPSHOT_DIR else None
    found = storage.collect(layout["state_dir"], layout["snapshot_dir"], snapshot, used_by=user)
    folder = found["snapshot_folder"] if user else snapshot_folder.inspect(SNAPSHOT_DIR, used_by="rke1")
    return {"storage": found, "rke1": {**Rke1(layout).traps(), "folder": folder}}


def collect(order: Json) -> Json:
    layout = order["layout"]
    distribution = inspected(layout)
    services = distribution.services()
    configured = {service["component"]: service for service in layout["services"]}
    api_runs = any(service["component"] == "kube-apiserver" and service["running"] for service in services)
    state: Json = {"services": services, "pki": _pki(layout), "etcd": None, "apiserver": None}
    state["obstacles"] = distribution.obstacles()
    if layout["etcd"]:
        state["etcd"] = _etcd_state(layout, distribution, configured["etcd"])
    if layout["apiserver"]:
        state["apiserver"] = _apiserver_state(layout["apiserver"], configured["kube-apiserver"], api_runs)
    if layout["supervisor"]:
        state.update(_supervisor_state(layout, api_runs, order["snapshot"]))
    if layout["distribution"] == "rke1":
        state.update(_rke1_state(layout, order["snapshot"]))
    leftovers = [*distribution.leftovers(), *Workspace(layout["state_dir"]).leftovers()]
    return {**state, "leftovers": [{"path": path, "size": files.tree_size(path)} for path in leftovers]}
