"""python -m tests.lab: the systemd-nspawn lab from a shell."""

from __future__ import annotations

import argparse
import logging
import os
import sys

from tests.lab.errors import LabError
from tests.lab.nspawn import Lab
from tests.lab.nspawn.base import require_root
from tests.lab.nspawn.topologies import TOPOLOGIES

_HOST_COMMANDS = {
    "poweroff": (Lab.power_off, "cut a host's power"),
    "poweron": (Lab.power_on, "boot a host"),
    "cut": (Lab.cut, "drop the traffic between a host and the other hosts"),
    "heal": (Lab.heal, "undo cut"),
}


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m tests.lab", description="Real clusters on systemd-nspawn hosts.")
    add = parser.add_subparsers(dest="command", required=True, metavar="COMMAND").add_parser
    add("up", help="start a topology, in place of any other").add_argument("topology", choices=TOPOLOGIES)
    add("reset", help="put the cluster back as it was when new")
    add("down", help="remove the lab and keep its caches")
    add("inventory", help="print the inventory's path")
    add("ssh", help="ssh HOST [COMMAND...]: log in as root").add_argument("host")
    add("kubectl", help="kubectl ARG...: ask an API server that is ready")
    for name, (_, summary) in _HOST_COMMANDS.items():
        add(name, help=summary).add_argument("host")
    return parser


def main(argv: list[str]) -> None:
    # What follows these two commands is not ours to parse.
    own = {"kubectl": 1, "ssh": 2}.get(argv[0] if argv else "", len(argv))
    args = _parser().parse_args(argv[:own])
    lab = Lab()
    if args.command == "inventory":
        print(lab.inventory)
        return
    require_root()
    if args.command == "up":
        lab.up(args.topology)
    elif args.command == "reset":
        lab.reset()
    elif args.command == "down":
        lab.down()
    elif args.command in _HOST_COMMANDS:
        _HOST_COMMANDS[args.command][0](lab, args.host)
    else:
        command = lab.ssh_command(args.host) if args.command == "ssh" else lab.kubectl_command()
        os.execvp(command[0], [*command, *argv[own:]])


if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO, format="%(asctime)s lab: %(message)s", datefmt="%H:%M:%S")
    try:
        main(sys.argv[1:])
    except LabError as error:
        sys.exit(f"lab: {error}")
