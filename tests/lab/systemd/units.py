"""Unit files and their drop-ins, as they were when they were loaded."""

from __future__ import annotations

import re
import shlex
from pathlib import Path

# What systemd 257 reports, highest priority first.
UNIT_PATH = (
    "etc/systemd/system.control",
    "run/systemd/system.control",
    "run/systemd/transient",
    "run/systemd/generator.early",
    "etc/systemd/system",
    "etc/systemd/system.attached",
    "run/systemd/system",
    "run/systemd/system.attached",
    "run/systemd/generator",
    "usr/local/lib/systemd/system",
    "usr/lib/systemd/system",
    "run/systemd/generator.late",
)
WANTS = "etc/systemd/system/multi-user.target.wants"
_SECONDS = {"ms": 0.001, "": 1, "s": 1, "sec": 1, "m": 60, "min": 60}


class Unit:
    def __init__(self, root: Path, name: str) -> None:
        self.root = root
        self.name = name
        folders = [root / folder for folder in UNIT_PATH]
        self.fragment = next((folder / name for folder in folders if (folder / name).is_file()), None)
        by_name = {path.name: path for folder in reversed(folders) for path in folder.glob(f"{name}.d/*.conf")}
        self.drop_ins = [by_name[key] for key in sorted(by_name)] if self.fragment else []
        self.texts = {path: path.read_text() for path in [self.fragment, *self.drop_ins] if path}
        self._settings: dict[tuple[str, str], list[str]] = {}
        for text in self.texts.values():
            self._parse(text)

    def _parse(self, text: str) -> None:
        lines = (line.strip() for line in text.splitlines())
        joined = "\n".join(line for line in lines if not line.startswith(("#", ";"))).replace("\\\n", " ")
        section = ""
        for line in joined.splitlines():
            if line.startswith("["):
                section = line.strip("[]")
            elif "=" in line:
                key, value = (part.strip() for part in line.split("=", 1))
                values = self._settings.setdefault((section, key), [])
                if value:
                    values.append(value.replace("%%", "%"))
                else:
                    values.clear()

    def values(self, key: str, section: str = "Service") -> list[str]:
        return self._settings.get((section, key), [])

    def value(self, key: str, default: str = "", section: str = "Service") -> str:
        return (self.values(key, section) or [default])[-1]

    def seconds(self, key: str, default: str, section: str = "Service") -> float:
        text = self.value(key, default, section)
        if text == "infinity" or (text == "0" and key.startswith("Timeout")):
            return float("inf")
        return sum(float(number) * _SECONDS[unit] for number, unit in re.findall(r"([\d.]+)\s*([a-z]*)", text))

    @property
    def link(self) -> Path:
        """The link whose presence starts the unit on boot."""
        return self.root / WANTS / self.name

    @property
    def file_state(self) -> str:
        if not self.fragment:
            return ""
        if self.link.is_symlink():
            return "enabled"
        return "disabled" if self.values("WantedBy", "Install") else "static"

    @property
    def changed_on_disk(self) -> bool:
        return self.texts != Unit(self.root, self.name).texts

    @property
    def argv(self) -> list[str]:
        return shlex.split(self.value("ExecStart"))

    @property
    def assignments(self) -> dict[str, str]:
        words = (word for line in self.values("Environment") for word in shlex.split(line))
        return dict(word.split("=", 1) for word in words if "=" in word)

    def paths_hold(self, key: str) -> bool:
        """Whether every `key=[!]path` is true now."""
        return all(Path(rule.lstrip("!")).exists() != rule.startswith("!") for rule in self.values(key, "Unit"))

    def environment(self) -> dict[str, str]:
        """Environment files are read at each start, and override Environment=."""
        variables = self.assignments
        for entry in self.values("EnvironmentFile"):
            path = Path(entry.lstrip("-"))
            if entry.startswith("-") and not path.exists():
                continue
            for line in path.read_text().replace("\\\n", "").splitlines():
                if match := re.fullmatch(r"""\s*(\w+)\s*=\s*(["']?)(.*?)\2\s*""", line):
                    variables[match[1]] = match[3]
        return variables

    def command(self, variables: dict[str, str]) -> list[str]:
        """ExecStart as it runs: a lone $NAME becomes any number of words, and ${NAME} stays within its word."""
        words = []
        for word in self.argv:
            if re.fullmatch(r"\$\w+", word):
                words += shlex.split(variables.get(word[1:], ""))
            else:
                words.append(re.sub(r"\$\$|\$\{(\w+)\}", lambda m: variables.get(m[1], "") if m[1] else "$", word))
        return words
