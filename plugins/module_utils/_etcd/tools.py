"""etcd's offline restore, across the tools of 3.4 (etcdctl), 3.5 (both) and 3.6 (etcdutl alone)."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence

from .._errors import LifeboatError
from .._host import commands
from .._units import parse_version

NAMES = ("etcdutl", "etcdctl")
_ENVIRONMENT = {"ETCDCTL_API": "3"}
_FIRST_WITH_BUMP = {(3, 4): 27, (3, 5): 10}


def can_bump(version: tuple[int, ...]) -> bool:
    return version >= (3, 4) and version[2] >= _FIRST_WITH_BUMP.get((version[0], version[1]), 0)


def version_of(tool: str) -> str:
    output = commands.run([tool, "version"], env=_ENVIRONMENT, fix=f"Check that {tool} can be run on this host.")
    return ".".join(map(str, parse_version(output)))


def choose(locate: Callable[[str], str | None]) -> str | None:
    """Return a tool that can restore, given a way to find one by name."""
    for name in NAMES:
        tool = locate(name)
        if tool and (name == "etcdutl" or parse_version(version_of(tool)) < (3, 6)):
            return tool
    return None


def in_folder(folder: str, name: str) -> str | None:
    path = os.path.join(folder, name)
    return path if os.path.isfile(path) else None


def restore(
    tool: str,
    snapshot: str,
    *,
    data_dir: str,
    wal_dir: str | None,
    name: str,
    members: dict[str, Sequence[str]],
    token: str,
    bump: int,
    has_checksum: bool,
    timeout: float,
) -> None:
    """Build a member's data in data_dir, which must not exist. members maps each name to its peer URLs."""
    if bump and not can_bump(parse_version(version_of(tool))):
        raise LifeboatError(
            f"{os.path.basename(tool)} {version_of(tool)} cannot bump the revision, which the plan counts on.",
            "Install the etcd tools that match the server.",
        )
    argv = [
        *(tool, "snapshot", "restore", snapshot),
        f"--data-dir={data_dir}",
        f"--name={name}",
        "--initial-cluster=" + ",".join(f"{member}={url}" for member, urls in members.items() for url in urls),
        "--initial-advertise-peer-urls=" + ",".join(members[name]),
        f"--initial-cluster-token={token}",
    ]
    if wal_dir:
        argv.append(f"--wal-dir={wal_dir}")
    if bump:
        argv += [f"--bump-revision={bump}", "--mark-compacted"]
    if not has_checksum:
        argv.append("--skip-hash-check")
    commands.run(argv, timeout=timeout, env=_ENVIRONMENT, fix="Correct what the tool reports.")
