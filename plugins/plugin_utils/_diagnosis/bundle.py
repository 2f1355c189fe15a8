"""The support bundle: one private .tar.gz. docs/diagnose.md describes the format."""

from __future__ import annotations

import io
import json
import os
import re
import tarfile
import time
import zlib

from ...module_utils._errors import LifeboatError
from ...module_utils._host import files
from ...module_utils._types import Json
from .._output.text import printable
from . import text
from .redaction import Redactor

FORMAT = 1
_FOLDER = "lifeboat-support"
_MANIFEST = "manifest.json"
_FIX = "Set lifeboat_support_bundle to another path."


def read_manifest(path: str) -> Json:
    """Raises LifeboatError for anything that is no bundle."""
    try:
        with tarfile.open(path, "r:gz") as archive:
            first = archive.next()
            member = archive.extractfile(first) if first and first.name == f"{_FOLDER}/{_MANIFEST}" else None
            return dict(json.loads(member.read(2**24) if member else ""))
    except (OSError, EOFError, ValueError, TypeError, tarfile.TarError, zlib.error):
        raise LifeboatError(f"{path} exists, and is no support bundle.", _FIX) from None


def _target(request: Json, report: Json) -> str:
    path: str = os.path.join(request["working_dir"], os.path.expanduser(request["options"]["support_bundle"]))
    if path.endswith("/") or os.path.isdir(path):
        stamp = report["started"].replace("-", "").replace(":", "")
        path = os.path.join(path, f"lifeboat-{report['runbook']}-{stamp}.tar.gz")
    # A slip must not cost a backup, which is a .tar.gz too.
    if os.path.isfile(path):
        read_manifest(path)
    elif os.path.lexists(path):
        raise LifeboatError(f"{path} exists, and is no file.", _FIX)
    return os.path.abspath(path)


def _json(value: object) -> str:
    return json.dumps(value, indent=2) + "\n"


def _contents(report: Json, state: Json, logs: list[Json], redactor: Redactor) -> dict[str, str]:
    contents = {
        "diagnosis.txt": "\n".join(text.lines(report["diagnosis"], is_brief=False)) + "\n",
        "report.json": _json(redactor.deep(report)),
        "state.json": _json(redactor.deep(state)),
    }
    listed: list[Json] = []
    for log in (log for log in logs if log.get("tail")):
        stem = "/".join(
            re.sub(r"[^\w.-]|^\.", "_", name, flags=re.ASCII)
            for name in (log["host"] or "controller", log["source"].removesuffix(".log"))
        )
        name = f"logs/{stem}.log" if f"logs/{stem}.log" not in contents else f"logs/{stem}.{len(listed)}.log"
        whole = redactor.text("\n".join(log["tail"])).replace("\t", " ")
        contents[name] = "".join(f"{line if line.isprintable() else printable(line)}\n" for line in whole.split("\n"))
        listed.append({"host": log["host"], "source": log["source"], "file": name})
    facts = {"created": report["finished"], "runbook": report["runbook"], "outcome": report["outcome"]}
    return {_MANIFEST: _json({"format": FORMAT, **facts, "logs": listed}), **contents}


def write(request: Json, report: Json, state: Json, logs: list[Json], redactor: Redactor) -> str:
    """Returns its path. logs are digests, each with its host. Raises LifeboatError."""
    path, buffer = _target(request, report), io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz", compresslevel=6) as archive:
        for name, content in _contents(report, state, logs, redactor).items():
            data, member = content.encode(errors="replace"), tarfile.TarInfo(f"{_FOLDER}/{name}")
            member.size, member.mode, member.mtime = len(data), 0o600, int(time.time())
            archive.addfile(member, io.BytesIO(data))
    try:
        files.make_folder(os.path.dirname(path))
        files.write_atomically(path, buffer.getvalue(), 0o600)
    except OSError as error:
        raise LifeboatError(f"{path} cannot be written: {error.strerror}.", _FIX) from None
    return path
