"""The settings that RKE2 or K3s really runs with: its command line, over its files, over its environment."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ...module_utils._distributions.rke2_k3s import command_line, tokens
from ...module_utils._errors import LifeboatError
from .documents import load_yaml

_PRODUCT_VARIABLES = {
    "server": "URL",
    **{
        name: name.upper().replace("-", "_")
        for name in (
            *("token", "token-file", "agent-token", "agent-token-file", "node-name", "data-dir"),
            *("cluster-reset", "cluster-init", "datastore-endpoint"),
        )
    },
}
_OTHER_VARIABLES = {
    "etcd-s3-access-key": "AWS_ACCESS_KEY_ID",
    "etcd-s3-secret-key": "AWS_SECRET_ACCESS_KEY",
    "etcd-s3-session-token": "AWS_SESSION_TOKEN",
}


def is_true(value: str) -> bool:
    return value.lower() in ("true", "t", "1")


def _words(value: Any) -> list[str]:
    items = value if isinstance(value, list) else [value]
    return [
        "" if item is None else str(item).lower() if isinstance(item, bool) else str(item).strip() for item in items
    ]


def merge(texts: Sequence[Sequence[str]]) -> dict[str, list[str]]:
    """texts are (path, text), in order. The last value wins, and `key+` appends to the value so far."""
    merged: dict[str, list[str]] = {}
    for path, text in texts:
        document = load_yaml(text, path) or {}
        if not isinstance(document, dict):
            raise LifeboatError(f"{path} is not a mapping of settings.", f"Repair {path}.", "config_invalid")
        for key, value in document.items():
            name = str(key).removesuffix("+")
            name = command_line.ALIASES.get(name, name)
            merged[name] = [*(merged.get(name, []) if str(key).endswith("+") else []), *_words(value)]
    return merged


class Config:
    """Lifeboat's own token drop-in is left out: it stands in for what the user has configured."""

    def __init__(
        self, product: str, texts: Sequence[Sequence[str]], argv: Sequence[str], environment: dict[str, str]
    ) -> None:
        self.product = product
        self.environment = environment
        self.flags = command_line.flags(argv)
        self._files = merge([entry for entry in texts if not entry[0].endswith(tokens.OVERRIDE)])

    def all(self, name: str) -> list[str]:
        if values := [*self._files.get(name, []), *self.flags.get(name, [])]:
            return values
        own = f"{self.product.upper()}_{_PRODUCT_VARIABLES[name]}" if name in _PRODUCT_VARIABLES else None
        variable = own or _OTHER_VARIABLES.get(name)
        return [self.environment[variable]] if variable in self.environment else []

    def effective(self) -> dict[str, list[str]]:
        """Every setting, wherever it was made."""
        names = {*self._files, *self.flags, *_PRODUCT_VARIABLES, *_OTHER_VARIABLES}
        return {name: self.all(name) for name in sorted(names) if self.all(name)}

    def get(self, name: str, default: str = "") -> str:
        return "".join(self.all(name)[-1:]) or default

    def is_on(self, name: str) -> bool:
        return is_true(self.get(name))

    def items(self, name: str) -> list[str]:
        return [item.strip() for value in self.all(name) for item in value.split(",") if item.strip()]

    def component_argument(self, component: str, name: str, default: str = "") -> str:
        """From a list such as `etcd-arg`."""
        pairs = [value.lstrip("-").partition("=") for value in self.all(f"{component}-arg")]
        return next((value for key, _, value in reversed(pairs) if key == name), default)
