"""Giving a blank host a server's files, behind a fence."""

from __future__ import annotations

import base64
import contextlib
import grp
import os
import pwd
import socket

from .._distributions.rke2_k3s import discovery
from .._errors import LifeboatError
from .._host import commands, files, systemd
from .._host.addresses import default_address, local_addresses
from .._node import configuration, snapshot_folder, storage
from .._types import Json
from .._walk import jobs, journal
from .._walk.workspace import Workspace
from . import marker

SET_ASIDE = ".before-lifeboat"


def look(order: Json) -> Json:
    """What tells which old server this host stands for."""
    return {"hostname": socket.gethostname(), "addresses": local_addresses(), "default_address": default_address()}


def _signs_of_use(order: Json) -> list[str]:
    """Files that an earlier run has written are no such sign."""
    ours = set((marker.read(order["state_dir"]) or {}).get("paths", []))
    workspace = Workspace(order["state_dir"])
    found = [path for path in order["must_lack"] if path not in ours and os.path.lexists(path)]
    for path in order["configurations"]:
        found += [each for each, text in discovery.config_texts(path) if each not in ours and text.strip()]
    if journal.read(workspace)["operations"]:
        found.append(workspace.journal)
    return sorted(set(found)) + [f"a running {unit}" for unit in order["fence"] if systemd.state(unit)["pid"]]


def _version(program: str) -> str | None:
    with contextlib.suppress(LifeboatError):
        return commands.run([program, "--version"]) if commands.is_binary(program) else None
    return None


def _has_user(name: str) -> bool:
    with contextlib.suppress(KeyError):
        return bool(pwd.getpwnam(name))
    return name.isdigit()


def installation(order: Json) -> Json:
    """What is installed, whether or not its configuration is there."""
    options = order["options"]
    units = systemd.describe(order["units"])
    folder = options["snapshot_dir"] or snapshot_folder.DEFAULT_SNAPSHOT_DIR
    raw: Json = configuration.facts(options["state_dir"], systemd.describe([configuration.RANCHER_AGENT]))
    if product := order["product"]:
        unit = discovery.choose_unit(systemd.describe(discovery.unit_names()), product)
        raw["supervisor"] = discovery.collect(product, unit, None, order["also_read"]) if unit else None
    return {
        "raw": raw,
        "units": units,
        "kubelet_version": _version(units["kubelet"]["program"]) if "kubelet" in units else None,
        "storage": storage.collect(options["state_dir"], folder, options["snapshot"]),
    }


def inspect(order: Json) -> Json:
    folders = {files.nearest_folder(os.path.dirname(path)) for path in order["paths"]}
    return {
        "in_use": _signs_of_use(order),
        "unwritable": sorted(folder for folder in folders if not os.access(folder, os.W_OK | os.X_OK)),
        "unfenceable": [unit for unit in order["fence"] if not systemd.can_fence(unit)],
        "missing_users": [name for name in order["users"] if not _has_user(name)],
        "missing_programs": [path for path in order["programs"] if not os.access(path, os.X_OK)],
        "has_kubectl": bool(commands.which("kubectl")),
    }


def _write(entry: Json) -> None:
    path, data = entry["path"], base64.b64decode(entry["data"])
    files.make_folder(os.path.dirname(path), 0o755)
    if entry.get("link"):
        files.remove(path)
        os.symlink(entry["link"], path)
        return
    files.write_atomically(path, data, entry["mode"] & 0o666)
    if os.geteuid() == 0:
        with contextlib.suppress(KeyError):
            os.chown(path, pwd.getpwnam(entry["user"] or "").pw_uid, -1)
        with contextlib.suppress(KeyError):
            os.chown(path, -1, grp.getgrnam(entry["group"] or "").gr_gid)


def _furnish(order: Json) -> Json:
    if found := _signs_of_use(order):
        raise LifeboatError(f"It is no longer blank: it has {found[0]}.", "Make a new plan.", "host_not_blank")
    earlier = (marker.read(order["state_dir"]) or {}).get("paths", [])
    for unit in order["fence"]:
        systemd.fence(unit)
        # One that keeps failing for want of its configuration would get past the fence by Restart=.
        systemd.stop(unit, grace=2)
    for entry in order["files"]:
        path = entry["path"]
        if path not in earlier and os.path.isfile(path) and not os.path.lexists(path + SET_ASIDE):
            # Copied, since a unit must not be missing if this is cut off.
            files.copy_tree(path, path + SET_ASIDE)
    files.write_json(
        marker.path(order["state_dir"]), {**order["marker"], "run": None, "paths": sorted({*earlier, *order["paths"]})}
    )
    for folder in order["folders"]:
        files.make_folder(folder, 0o755)
    for entry in order["files"]:
        _write(entry)
    systemd.systemctl("daemon-reload")
    for unit in order["enable"]:
        if not systemd.state(unit)["enabled"]:
            systemd.systemctl("enable", unit)
    files.write_json(marker.path(order["state_dir"]), {**order["marker"], "paths": sorted({*earlier, *order["paths"]})})
    return {}


def furnish(order: Json) -> Json:
    return jobs.run(
        Workspace(order["state_dir"]),
        f"{order['marker']['run']}-furnish",
        lambda progress: _furnish(order),
        lock="walk",
        timeout=order["timeout"],
        patience=order["patience"],
    )
