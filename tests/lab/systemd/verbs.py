"""systemctl's command line, with its output and exit statuses."""

from __future__ import annotations

import getopt
import signal
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from tests.lab.systemd.service import Job, Service
from tests.lab.systemd.units import UNIT_PATH, Unit

_LONG_OPTIONS = ["property=", "signal=", "value", "no-block", "quiet", "now", "no-pager", "no-ask-password"]
_FAILURES = {
    "exit-code": " because the control process exited with error code",
    "signal": " because a fatal signal was delivered to the control process",
    "timeout": " because a timeout was exceeded",
    "protocol": " because the service did not take the steps required by its unit configuration",
}


class Services:
    """The units that a host has loaded. One that was not found is looked for again each time."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.loaded: dict[str, Service] = {}

    def get(self, name: str) -> Service:
        name = name if "." in name else f"{name}.service"
        if name in self.loaded:
            return self.loaded[name]
        service = Service(Unit(self.root, name))
        if service.unit.fragment:
            self.loaded[name] = service
        return service

    def reload(self) -> None:
        for name, service in list(self.loaded.items()):
            service.unit = Unit(self.root, name)
            if not service.unit.fragment and not service.process:
                del self.loaded[name]


@dataclass
class Reply:
    status: int = 0
    stdout: list[str] = field(default_factory=list)
    stderr: list[str] = field(default_factory=list)

    def fail(self, message: str, status: int = 1) -> None:
        self.stderr.append(message)
        self.status = self.status or status


def perform(services: Services, argv: list[str], reply: Reply) -> Iterator[None]:
    """Carry out one command, yielding for as long as it has to wait."""
    try:
        pairs, words = getopt.gnu_getopt(argv, "p:s:q", _LONG_OPTIONS)
    except getopt.GetoptError as error:
        reply.fail(f"systemctl: {error}")
        return
    options = dict(pairs)
    verb, *names = words or ["list-units"]
    chosen = [services.get(name) for name in names]
    if verb == "show":
        wanted = {name for key, value in pairs if key in ("-p", "--property") for name in value.split(",")}
        _show(services.root, chosen, wanted, "--value" in options, reply)
    elif verb == "daemon-reload":
        services.reload()
    elif verb == "reset-failed":
        for service in _loaded(chosen, "reset failed state of unit", reply) if names else services.loaded.values():
            service.reset_failed()
    elif verb not in ("start", "stop", "restart", "kill", "is-active", "is-enabled", "enable", "disable"):
        reply.fail(f"Unknown command verb '{verb}'.")
    elif not chosen:
        reply.fail("Too few arguments.")
    elif verb == "kill":
        _kill(chosen, options.get("--signal") or options.get("-s") or "TERM", reply)
    elif verb in ("is-active", "is-enabled"):
        _query(verb, chosen, reply)
        if "-q" in options or "--quiet" in options:
            reply.stdout.clear()
    elif verb in ("enable", "disable"):
        _install(verb, chosen, reply)
        services.reload()
        if "--now" in options and not reply.status:
            yield from _change("start" if verb == "enable" else "stop", chosen, "--no-block" not in options, reply)
    else:
        yield from _change(verb, chosen, "--no-block" not in options, reply)


def _loaded(chosen: list[Service], action: str, reply: Reply) -> Iterator[Service]:
    for service in chosen:
        if service.unit.fragment or service.process:
            yield service
        else:
            reply.fail(f"Failed to {action} {service.unit.name}: Unit {service.unit.name} not loaded.")


def _change(verb: str, chosen: list[Service], block: bool, reply: Reply) -> Iterator[None]:
    jobs: list[tuple[Service, Job]] = []
    for service in chosen:
        name = service.unit.name
        if not service.unit.fragment and not (verb == "stop" and service.process):
            reply.fail(f"Failed to {verb} {name}: Unit {name} not {'loaded' if verb == 'stop' else 'found'}.", 5)
            continue
        if service.unit.changed_on_disk:
            reply.stderr.append(
                f"Warning: The unit file, source configuration file or drop-ins of {name} changed on disk. "
                "Run 'systemctl daemon-reload' to reload units."
            )
        jobs.append((service, service.enqueue(verb)))
    for service, job in jobs if block else []:
        name = service.unit.name
        while not job.outcome:
            yield
        if job.outcome == "assert":
            reply.fail(f"Assertion failed on job for {name}.")
        elif job.outcome == "canceled":
            reply.fail(f"Job for {name} canceled.")
        elif job.outcome == "failed":
            reply.fail(f"Job for {name} failed{_FAILURES.get(service.result, '')}.")
            reply.fail(f'See "systemctl status {name}" and "journalctl -xeu {name}" for details.')


def _kill(chosen: list[Service], name: str, reply: Reply) -> None:
    try:
        number = int(name) if name.isdigit() else signal.Signals["SIG" + name.removeprefix("SIG")]
    except KeyError:
        reply.fail(f"Failed to parse signal string {name}.")
        return
    for service in _loaded(chosen, "kill unit", reply):
        service.kill(number)


def _query(verb: str, chosen: list[Service], reply: Reply) -> None:
    for service in chosen:
        reply.stdout.append(service.active_state if verb == "is-active" else service.unit.file_state or "not-found")
    if not {"active", "enabled", "static"} & set(reply.stdout):
        known = any(service.unit.fragment for service in chosen)
        reply.status = 4 if not known else 3 if verb == "is-active" else 1


def _install(verb: str, chosen: list[Service], reply: Reply) -> None:
    for unit in (service.unit for service in chosen):
        if not unit.fragment:
            reply.fail(f"Failed to {verb} unit: Unit {unit.name} does not exist")
        elif verb == "disable":
            unit.link.unlink(missing_ok=True)
        elif unit.file_state == "disabled":
            unit.link.parent.mkdir(exist_ok=True)
            unit.link.symlink_to(unit.fragment)


def _show(root: Path, chosen: list[Service], wanted: set[str], bare: bool, reply: Reply) -> None:
    manager = [("UnitPath", " ".join(str(root / folder) for folder in UNIT_PATH))]
    for index, properties in enumerate([_properties(service) for service in chosen] or [manager]):
        if index:
            reply.stdout.append("")
        reply.stdout += [value if bare else f"{key}={value}" for key, value in properties if key in (wanted or {key})]


def _properties(service: Service) -> list[tuple[str, str]]:
    """In systemd's own order, whatever the order of the request. Empty lists of records get no line."""
    unit = service.unit
    pid = service.process.pid if service.process else 0
    commands = [
        f"{{ path={unit.argv[0]} ; argv[]={' '.join(unit.argv)} ; ignore_errors=no ; start_time=[n/a] ; "
        f"stop_time=[n/a] ; pid={pid} ; code=(null) ; status=0/0 }}"
        for _ in unit.argv[:1]
    ]
    assignments = (f"{key}={value}" for key, value in unit.assignments.items())
    files = (
        f"{entry.lstrip('-')} (ignore_errors={'yes' if entry.startswith('-') else 'no'})"
        for entry in unit.values("EnvironmentFile")
    )
    return [
        ("Type", unit.value("Type", "simple" if unit.fragment else "")),
        ("Restart", unit.value("Restart", "no")),
        ("MainPID", str(pid)),
        ("Result", service.result),
        *(("ExecStart", command) for command in commands),
        ("Environment", " ".join(f'"{word}"' if " " in word else word for word in assignments)),
        *(("EnvironmentFiles", entry) for entry in files),
        ("WorkingDirectory", unit.value("WorkingDirectory")),
        ("User", unit.value("User")),
        ("Group", unit.value("Group")),
        ("Id", unit.name),
        ("LoadState", "loaded" if unit.fragment else "not-found"),
        ("ActiveState", service.active_state),
        ("SubState", service.sub_state),
        ("FragmentPath", str(unit.fragment or "")),
        ("DropInPaths", " ".join(map(str, unit.drop_ins))),
        ("UnitFileState", unit.file_state),
        ("NeedDaemonReload", "yes" if unit.changed_on_disk else "no"),
    ]
