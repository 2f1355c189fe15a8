"""The command line."""

from __future__ import annotations

import os
from pathlib import Path

from tests.lab.rke1 import log, releases
from tests.lab.rke1.log import Failure

# A flag that takes a value ends in " value", as in the help text.
_CONNECT = {
    "config value": 'Path of the cluster file (default: "cluster.yml") [$RKE_CONFIG]',
    "ssh-agent-auth": "Log in with the agent at SSH_AUTH_SOCK",
    "ignore-docker-version": "Accept any Docker release",
}
_SAVE = {
    "name value": "Name of the snapshot",
    "s3": "Use these S3 flags in place of the cluster file's settings",
    "s3-endpoint value": "S3 host and port",
    "s3-endpoint-ca value": "File with the endpoint's CA",
    "access-key value": "S3 access key",
    "secret-key value": "S3 secret key",
    "bucket-name value": "S3 bucket",
    "region value": "S3 region",
    **({"folder value": "Folder in the bucket"} if releases.HAS_S3_FOLDER else {}),
    **_CONNECT,
}
_LOCAL_STATE = {"use-local-state": "Ignore the state in the snapshot"} if releases.KEEPS_STATE_IN_ZIP else {}
_LIST = {"list-version": "Print the default Kubernetes version"} if releases.LISTS_VERSIONS else {}
_COMMANDS = {
    "up": _CONNECT,
    "config": {**_LIST, "all": "Print the newest version of each minor release"},
    "etcd snapshot-save": _SAVE,
    "etcd snapshot-restore": {**_SAVE, **_LOCAL_STATE},
}
_SHORT = {"l": "list-version", "a": "all", "h": "help"}


def _help(command: str) -> str:
    options = "".join(f"   --{flag:<24}{text}\n" for flag, text in _COMMANDS[command].items())
    return (
        f"NAME:\n   rke {command}\n\nUSAGE:\n   rke {command} [command options] [arguments...]\n\nOPTIONS:\n{options}"
    )


def _parse(command: str, words: list[str]) -> dict[str, str]:
    """Like Go's flag package: one dash or two, and the first other word ends the flags."""
    known, flags = _COMMANDS[command], {}
    while words and words[0].startswith("-"):
        name, equals, value = words.pop(0).lstrip("-").partition("=")
        name = _SHORT.get(name, name)
        if name in known or name == "help":
            flags[name] = "" if value in ("false", "0") else "true"
        elif f"{name} value" in known and (equals or words):
            flags[name] = value if equals else words.pop(0)
        else:
            reason = "flag needs an argument" if f"{name} value" in known else "flag provided but not defined"
            print(f"Incorrect Usage: {reason}: -{name}\n\n{_help(command)}", flush=True)
            raise Failure(f"{reason}: -{name}")
    return flags


def _act_on_cluster(command: str, flags: dict[str, str]) -> None:
    # Imported late, so that --version and --help answer at once.
    from tests.lab.rke1 import cluster, docker, restore, save, up

    log.info(f"Running RKE version: {releases.CLAIMED}")
    config = cluster.ConfigFile(Path(flags.get("config") or os.environ.get("RKE_CONFIG") or "cluster.yml"), flags)
    try:
        if command == "up":
            up.run(config)
        elif command == "etcd snapshot-save":
            save.run(config, flags.get("name", ""))
        else:
            restore.run(config, flags.get("name", ""), bool(flags.get("use-local-state")))
    finally:
        docker.close_tunnels()


def _dispatch(words: list[str]) -> int:
    while words and words[0] in ("-d", "--debug"):
        words.pop(0)
    if words[:1] in (["--version"], ["-v"]):
        print(f"rke version {releases.CLAIMED}")
        return 0
    length = 2 if words[:1] == ["etcd"] else 1
    command = " ".join(words[:length])
    if command not in _COMMANDS:
        if command in ("", "etcd") or words[-1] in ("--help", "-h"):
            print("NAME:\n   rke\n\nCOMMANDS:\n" + "".join(f"   {name}\n" for name in _COMMANDS))
            return 0
        print(f"No help topic for '{words[:length][-1]}'")
        return 3
    flags = _parse(command, words[length:])
    if flags.get("help"):
        print(_help(command))
    elif command != "config":
        _act_on_cluster(command, flags)
    elif flags.get("list-version"):
        print("\n".join(releases.LISTED_KUBERNETES) if flags.get("all") else releases.DEFAULT_KUBERNETES)
    else:
        raise Failure("the stand-in does not write cluster files")
    return 0


def main(words: list[str]) -> int:
    try:
        return _dispatch(list(words))
    except Failure as error:
        log.fatal(error)
        return 1
