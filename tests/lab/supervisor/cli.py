"""The entry point."""

from __future__ import annotations

import importlib
import os
import pwd
import signal
import sys
from pathlib import Path

from . import config, lifetime, log
from .gates import Release
from .log import Fatal, Shutdown
from .node import PROGRAMS, Node

# A test may change it. Each process reads it once.
VERSION_FILE = Path("/etc/lab-supervisor/version")

_ADMIN = {
    "etcd-snapshot save": "save",
    **{f"etcd-snapshot {verb}": "show" for verb in ("ls", "list", "l")},
    "token rotate": "rotate_token",
    "certificate rotate-ca": "rotate_authorities",
    "certificate generate-ca": "generate_authorities",
}


def main(product: str) -> None:
    release = Release(product, VERSION_FILE.read_text().strip())
    command, *arguments = sys.argv[1:] or ["help"]
    try:
        if command in ("--version", "-v"):
            print(f"{product} version {release.version} ({'0' * (40 if release.is_rke2 else 8)})\ngo version go1.24.11")
        elif command == "kubectl" and not release.is_rke2:
            os.environ.setdefault("KUBECONFIG", "/etc/rancher/k3s/k3s.yaml")
            os.execv(PROGRAMS / "kubectl", ["kubectl", *arguments])
        elif command in ("server", "agent"):
            _daemon(command, Node(release, config.load(command, arguments, os.environ, release)))
        elif function := _ADMIN.get(" ".join(sys.argv[1:3])):
            from . import admin

            getattr(admin, function)(Node(release, config.load(command, arguments[1:], os.environ, release)))
        else:
            raise Fatal(f"the stand-in has no command {' '.join(sys.argv[1:3])!r}")
    except (Fatal, OSError) as error:
        log.line("fatal", f"Error: {error}")
        sys.exit(1)


def _daemon(command: str, node: Node) -> None:
    importlib.import_module("setproctitle").setproctitle(f"{sys.argv[0]} {command}")
    Path("/proc/self/comm").write_text("rke2" if node.release.is_rke2 else f"k3s-{command}")
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda got, _: lifetime.end(Shutdown(f"{signal.strsignal(got)} signal received".lower())))
    if file := node.settings["log"]:
        sink = os.open(file, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
        os.dup2(sink, 1)
        os.dup2(sink, 2)
        lifetime.notify()
    log.info(f"Starting {node.product} {node.release.version}")
    lifetime.run(lambda: _serve(node) if command == "server" else _join(node), node.release)


def _join(node: Node) -> None:
    from . import agent

    agent.run(node)


def _serve(node: Node) -> None:
    # Imported late, so that --version is quick.
    from . import reset, server

    resets = node.settings.on("cluster-reset")
    if node.settings["profile"] and not any(user.pw_name == "etcd" for user in pwd.getpwall()):
        raise Fatal("missing required user: unknown user etcd")
    if resets and node.release.is_rke2:
        reset.remove_pods(node)
    reset.check_flags(node)
    # Read before the change of directory, since their paths may be relative.
    _ = node.token, node.agent_token
    node.data.mkdir(parents=True, exist_ok=True)
    node.server.mkdir(mode=0o700, exist_ok=True)
    os.chdir(node.server)
    (reset if resets else server).run(node)
