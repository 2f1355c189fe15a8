"""Opening encrypted members. As in the operator, a key counts only for the resources that it is listed for."""

from __future__ import annotations

import base64
import json

from ....module_utils._errors import LifeboatError
from ..._evidence import encryption
from ..._evidence.documents import load_yaml
from .members import corrupt

_WHAT = "The encryption configuration"


def _covers(pattern: str, resource: str) -> bool:
    return pattern.rstrip(".") == resource or pattern in ("*.*", f"*.{resource.partition('.')[2]}")


class Keys:
    """Raises LifeboatError for text that is no EncryptionConfiguration."""

    def __init__(self, text: str) -> None:
        try:
            encryption.try_keys(text or "{}", _WHAT, [])
            entries = load_yaml(text, _WHAT)["resources"]
            self._entries = [([str(name) for name in each["resources"]], each["providers"]) for each in entries]
        except (LifeboatError, LookupError, TypeError):
            fix = "Give the EncryptionConfiguration that the backup was made with."
            raise LifeboatError(f"{_WHAT} is not a valid EncryptionConfiguration.", fix, "config_invalid") from None
        self._texts: dict[str, str] = {}

    def _text_for(self, resource: str) -> str:
        if resource not in self._texts:
            own = [{"providers": each} for names, each in self._entries if any(_covers(n, resource) for n in names)]
            self._texts[resource] = json.dumps({"resources": own}, default=str)
        return self._texts[resource]

    def open(self, resource: str, namespace: str, name: str, sealed: bytes) -> bytes:
        text, context = self._text_for(resource), (f"{namespace}#{name}" if namespace else name).encode()
        if (plain := encryption.decrypt(text, context, sealed)) is not None:
            return plain
        (tried,) = encryption.try_keys(text, _WHAT, [(context, sealed)])
        key = f"the {tried['provider'][:20]} key {tried['key_name']!r}"
        if tried["verdict"] == "unproven":
            fix = "For secretbox, run `pip install pynacl` on the controller. A KMS key cannot be tried."
            raise LifeboatError(f"The archive needs {key}, which cannot be tried here.", fix, "encryption_key_unproven")
        problem = "another key of that name" if tried["verdict"] == "wrong" else "no such key for them"
        message = f"The archive's {resource} need {key}, and the configuration has {problem}."
        raise LifeboatError(message, "Give the configuration that the backup was made with.", "encryption_key_missing")


def at_rest(member: str, data: bytes) -> bytes:
    """An encrypted member is a JSON string that holds base64."""
    try:
        return base64.b64decode(json.loads(data), validate=True)
    except ValueError:
        raise corrupt(f"{member!r} is neither an object nor an encrypted one") from None
