"""Which old server each new host stands for, and at which address."""

from __future__ import annotations

import re
from dataclasses import dataclass

from ...module_utils._errors import LifeboatError
from ...module_utils._host.addresses import is_ip, join_address
from ...module_utils._types import Json


@dataclass
class Heir:
    """A new host, and the entry in the bundle of the server whose place it takes."""

    name: str
    hostname: str
    address: str | None
    old: Json

    @property
    def is_renamed(self) -> bool:
        return bool(self.hostname != self.old["hostname"])

    @property
    def has_moved(self) -> bool:
        return bool(self.address != self.old["address"])


def _invalid(message: str, fix: str) -> LifeboatError:
    return LifeboatError(message, fix, "variable_invalid")


def _named(words: list[str], hosts: dict[str, Json], servers: list[Json]) -> dict[str, tuple[Json, str | None]]:
    found: dict[str, tuple[Json, str | None]] = {}
    known = ", ".join(server["name"] for server in servers)
    for word in words:
        match = re.fullmatch(r"([^=]+)=([^=@]+)(?:@(.+))?", word)
        if not match:
            raise _invalid(f"lifeboat_replaces has {word}.", "Write NEW=OLD, or NEW=OLD@NEW_ADDRESS, with no spaces.")
        name = next((each for each in hosts if each.lower() == match[1].lower()), None)
        if not name or name in found:
            raise _invalid(
                f"lifeboat_replaces names {match[1]} twice, or lifeboat_new lacks it.", "Correct one of them."
            )
        old = next((server for server in servers if match[2].lower() in {*server["names"], server["hostname"]}), None)
        if not old:
            raise _invalid(f"lifeboat_replaces names {match[2]}, which the bundle lacks.", f"Its servers are {known}.")
        if any(old is other for other, _ in found.values()):
            raise _invalid(f"lifeboat_replaces gives {old['name']} to two hosts.", "Give each server to one.")
        if match[3] and match[3] not in hosts[name]["addresses"]:
            raise _invalid(f"{name} has no address {match[3]}.", f"It has {', '.join(hosts[name]['addresses'])}.")
        found[name] = old, match[3]
    return found


def _address(name: str, host: Json, old: Json) -> str | None:
    if not old["address"] or old["address"] in host["addresses"]:
        return old["address"] or None
    own: list[str] = [each for each in host["addresses"] if (":" in each) == (":" in old["address"])]
    for guess in (own[0] if len(own) == 1 else None, host["login"], host["default_address"]):
        if guess in own:
            return str(guess)
    fix = f"Add {name}={old['name']}@ADDRESS to lifeboat_replaces. It has {', '.join(host['addresses'])}."
    raise _invalid(f"It is not clear at which address {name} is to serve.", fix)


def match(words: list[str], hosts: dict[str, Json], servers: list[Json]) -> dict[str, Heir]:
    """hosts each have a `hostname`, `addresses`, a `default_address` and the `login` address. Raises LifeboatError."""
    found = _named(words, hosts, servers)
    for fits in (
        lambda name, old: name.lower() == old["name"].lower(),
        lambda name, old: old["address"] in hosts[name]["addresses"],
        lambda name, old: old["hostname"] == hosts[name]["hostname"].lower(),
    ):
        free = [server for server in servers if not any(server is old for old, _ in found.values())]
        pairs = [(name, old) for name in sorted(hosts.keys() - found) for old in free if fits(name, old)]
        for name, old in pairs:
            if sum(name == other or old is server for other, server in pairs) == 1:
                found[name] = old, None
    if left := sorted(hosts.keys() - found):
        free_names = [server["name"] for server in servers if not any(server is old for old, _ in found.values())]
        fix = "Take it out of lifeboat_new, and join it to the cluster afterwards."
        if free_names:
            fix = f"Set lifeboat_replaces={','.join(map('='.join, zip(left, free_names)))}, or pair them otherwise."
        raise _invalid(f"No server in the bundle has the name or the address of {', '.join(left)}.", fix)
    return {
        name: Heir(name, hosts[name]["hostname"].lower(), address or _address(name, hosts[name], old), old)
        for name, (old, address) in sorted(found.items())
    }


class Substitution:
    """Old addresses and host names, each with its successor. All are replaced at once, so two may swap."""

    def __init__(self, heirs: list[Heir]) -> None:
        self.addresses = {heir.old["address"]: str(heir.address) for heir in heirs if heir.has_moved}
        self.names = {heir.old["hostname"]: heir.hostname for heir in heirs if heir.is_renamed}

    def of(self, machine: str) -> str:
        return str((self.addresses if is_ip(machine) else self.names).get(machine.lower(), machine))

    def apply(self, text: str) -> str:
        """A name is replaced only in a URL: elsewhere it may be any word, or part of a file's name."""
        patterns = [
            rf"(?<![\w:]){re.escape(old)}(?![\w:])" if ":" in old else rf"(?<![\w.]){re.escape(old)}(?!\w|\.\w)"
            for old in self.addresses
        ]
        patterns += [rf"(?<=://){re.escape(old)}(?![\w.-])" for old in self.names]
        return re.sub("|".join(patterns), lambda found: self.of(found[0]), text, flags=re.I) if patterns else text


def url_at(url: str, address: str) -> str:
    return re.sub(r"(?<=://)(\[[^\]]*\]|[^:/]*)", lambda _: join_address(address, None), url, count=1)
