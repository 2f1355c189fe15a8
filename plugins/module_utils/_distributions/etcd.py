"""Plain etcd: its own systemd service, with its tools on the host. The control plane may be units too."""

from __future__ import annotations

import os

from .._errors import LifeboatError
from .._etcd import tools
from .._host import commands, files
from .._host.environment import parse_environment_file, parse_flags
from .._types import Json
from .protocol import LoadYaml
from .upstream import Upstream

_SECURITY_SECTIONS = {"client-transport-security": "", "peer-transport-security": "peer-"}
_FIX = "Install the etcdutl (for 3.4, etcdctl) of this etcd's release beside the etcd binary."


def collect(units: dict[str, Json], config_file: str | None, unit_name: str) -> Json:
    """units maps components to installed units. config_file stands in for what etcd's unit names."""
    if config_file and "etcd" not in units:
        blank = {"unit": unit_name, "program": "", "argv": [], "environment": {}, "user": "", "folder": "/"}
        units = {**units, "etcd": blank}
    path = config_file
    if not path and "etcd" in units:
        unit = units["etcd"]
        named = parse_flags(unit["argv"]).get("config-file") or unit["environment"].get("ETCD_CONFIG_FILE")
        path = os.path.join(unit["folder"], named) if named else None
    text = files.read_text(path) if path else None
    if path and text is None:
        raise LifeboatError(f"etcd's configuration file {path} does not exist.", f"Put {path} back.", "config_invalid")
    return {"units": units, "config_path": path, "config_text": text}


def services(raw: Json, load_yaml: LoadYaml) -> list[Json]:
    found = []
    for component, unit in raw["units"].items():
        service = {
            "component": component,
            "unit": unit["unit"],
            "program": unit["program"],
            "user": unit["user"],
            "flags": parse_flags(unit["argv"]),
            "environment": unit["environment"],
            "folder": unit["folder"],
        }
        if component == "etcd" and raw["config_path"]:
            service.update(_file_settings(raw, unit["environment"], load_yaml))
        found.append(service)
    return found


def _file_settings(raw: Json, environment: dict[str, str], load_yaml: LoadYaml) -> Json:
    variables = parse_environment_file(raw["config_text"])
    if any(name.startswith("ETCD_") for name in variables):
        return {"environment": {**environment, **variables}}
    document = load_yaml(raw["config_text"], raw["config_path"]) or {}
    if not isinstance(document, dict):
        path = raw["config_path"]
        raise LifeboatError(f"{path} is not an etcd configuration.", f"Check {path}.", "config_invalid")
    for section, prefix in _SECURITY_SECTIONS.items():
        settings = document.pop(section, None)
        document.update(
            {prefix + str(name): value for name, value in settings.items()} if isinstance(settings, dict) else {}
        )
    # With a configuration file, etcd ignores every flag and variable.
    return {
        "flags": {str(name).lower(): str(value) for name, value in document.items() if value is not None},
        "environment": {name: value for name, value in environment.items() if name.startswith("ETCDCTL_")},
    }


class PlainEtcd(Upstream):
    def _tool(self) -> str:
        program = self.etcd_service["program"]
        # Beside the server first: a tool elsewhere on the PATH may be of another release.
        beside = tools.choose(lambda name: tools.in_folder(os.path.dirname(program), name)) if program else None
        tool = beside or tools.choose(commands.which)
        if not tool:
            raise LifeboatError("This host has no etcdutl, and no etcdctl older than 3.6 to restore with.", _FIX)
        return tool

    def restore_tool(self) -> Json:
        try:
            return {"version": tools.version_of(self._tool()), "no_server": not self._server()}
        except LifeboatError as error:
            return {"problem": error.message, "fix": error.fix}

    def _obtain_tool(self, work_dir: str, timeout: float) -> str:
        return self._tool()

    def _server(self) -> str | None:
        """The unit may start a wrapper script, which would ignore our arguments."""
        programs = (self.etcd_service["program"], os.path.join(os.path.dirname(self._tool()), "etcd"))
        return next((each for each in programs if os.path.basename(each) == "etcd" and commands.is_binary(each)), None)

    def _obtain_server(self, work_dir: str, timeout: float) -> str:
        if server := self._server():
            return server
        raise LifeboatError("This host has no etcd binary.", "Install it beside etcd's tools.")
