"""The older CRDs, from a module's `definitions` or `archive`."""

from __future__ import annotations

import contextlib
import json
import os
from collections.abc import Iterator
from typing import Any

import yaml

from ....module_utils._errors import LifeboatError
from ....module_utils._findings import Finding, blocker, warning
from ....module_utils._types import Json
from ..archive.sources import open_archive
from . import versions

MAX_SIZE = 128 << 20
CONSTRAINTS = {"mutually_exclusive": [("archive", "definitions")], "required_one_of": [("archive", "definitions")]}
_FIX = "Give definitions a list of CRDs, YAML text, or the path of a YAML file on the controller."


class _Loader(getattr(yaml, "CSafeLoader", yaml.SafeLoader)):  # type: ignore[misc]
    """A bare `=`, as in the Prometheus operator's CRDs, is a string to Kubernetes and an error to PyYAML."""


_Loader.add_constructor("tag:yaml.org,2002:value", lambda loader, node: loader.construct_scalar(node))


def _invalid(message: str) -> LifeboatError:
    return LifeboatError(message, _FIX, "config_invalid")


def _read(path: str) -> str:
    try:
        with open(os.path.expanduser(path), "rb") as file:
            data = file.read(MAX_SIZE + 1)
    except OSError as error:
        raise _invalid(f"{path[:200]} cannot be read: {error.strerror}.") from None
    if len(data) > MAX_SIZE:
        raise _invalid(f"{path} is over {MAX_SIZE >> 20} MiB.")
    # PowerShell's `>` writes UTF-16.
    return data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8", errors="replace")


def _parse(source: str) -> list[Any]:
    is_text = "\n" in source or source.lstrip("\ufeff ").startswith(("{", "["))
    text = (source if is_text else _read(source)).lstrip("\ufeff")
    with contextlib.suppress(ValueError, RecursionError):
        return [json.loads(text)]
    try:
        return list(yaml.load_all(text, _Loader))
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        # The parser's own message quotes the line, and a manifest may hold Secrets.
        mark = getattr(error, "problem_mark", None)
        where = f" at line {mark.line + 1}" if mark else ""
        raise _invalid(f"{'definitions' if is_text else source} is not valid YAML{where}.") from None


def _objects(value: Any, kind: str = "") -> Iterator[Json]:
    if isinstance(value, list):
        for item in value:
            yield from _objects(item, kind)
    elif isinstance(value, dict):
        kind = str(value.get("kind") or kind)
        if kind.endswith("List") and "items" in value:
            yield from _objects(value["items"], kind.removesuffix("List"))
        else:
            yield {**value, "kind": kind}
    elif value is not None:
        raise _invalid("definitions holds something that is not a Kubernetes object.")


def _checked(crd: Json) -> Json:
    name = None
    with contextlib.suppress(LookupError, TypeError, AttributeError):
        name = crd["metadata"]["name"]
        if name and all(isinstance(each, str) for each in (name, *versions.by_name(crd))):
            return crd
    raise _invalid(f"The definition of {name or 'a CRD'} lacks metadata.name or spec.versions.")


def load(given: Any) -> list[Json]:
    """given is an object, YAML text, a path, or a list of any of these. Other kinds are ignored."""
    sources = given if isinstance(given, list) else [given]
    objects = _objects([_parse(each) if isinstance(each, str) else each for each in sources])
    # A definition written into a playbook may leave out its kind.
    return [_checked(each) for each in objects if each["kind"] in ("CustomResourceDefinition", "")]


def from_options(options: Json) -> tuple[list[Json], list[Finding]]:
    """A damaged or undecipherable archive gives no CRDs and a blocker."""
    if options["archive"] is None:
        crds, source = load(options["definitions"]), "definitions"
    else:
        archive = open_archive(
            options["archive"], options["s3"], options["encryption_config"], options["max_unpacked_size"]
        )
        if not archive.info["valid"]:
            return [], list(archive.findings)
        if archive.hides_crds:
            message = "The archive's CRDs are encrypted and could not be read, so nothing was compared."
            fix = "Set encryption_config to the EncryptionConfiguration that the backup was made with."
            return [], [blocker("encryption_key_missing", message, fix)]
        crds, source = list(archive.crds), "The archive"
    fix = "Check the source. `helm get manifest` leaves out a chart's crds folder, which a rollback does not touch."
    return crds, [] if crds else [warning("crd_none_given", f"{source} holds no CRD, so nothing was compared.", fix)]
