"""Write a plan's files, run its instructions and try its probes."""

from __future__ import annotations

import base64
import http.client
import os
import shutil
import ssl
import subprocess
import threading
import time
from contextlib import closing
from pathlib import Path
from typing import IO, Any
from urllib.parse import urlsplit

from . import log

WORK = Path("/var/lib/rancher/agent/work")
_INSTALLER = Path(__file__).parent.parent / "run.sh"


def apply(plan: dict[str, Any], digest: str, attempt: int) -> bool:
    for file in plan.get("files", []):
        path = Path(file["path"])
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(0o600)
        path.write_bytes(base64.b64decode(file["content"]))
    shutil.rmtree(WORK, ignore_errors=True)
    _say(f"Applying one-time instructions for plan with checksum {digest}")
    for index, instruction in enumerate(plan.get("instructions", [])):
        folder = WORK / time.strftime("%Y%m%d-%H%M%S") / f"{digest}_{index}"
        if error := _execute(instruction, folder, attempt):
            log.line("error", f"error executing instruction {index}: {error}")
            return False
    return True


def probe(settings: dict[str, Any]) -> bool:
    action = settings["httpGet"]
    url, timeout = urlsplit(action["url"]), settings["timeoutSeconds"]
    try:
        if url.scheme == "https":
            trust = ssl.create_default_context(cafile=action["caCert"])
            trust.verify_flags &= ~ssl.VERIFY_X509_STRICT
            trust.load_cert_chain(action["clientCert"], action["clientKey"])
            connection = http.client.HTTPSConnection(url.netloc, timeout=timeout, context=trust)
        else:
            connection = http.client.HTTPConnection(url.netloc, timeout=timeout)
        with closing(connection):
            connection.request("GET", url.path)
            return connection.getresponse().status == 200
    except (OSError, http.client.HTTPException):
        return False


def _execute(instruction: dict[str, Any], folder: Path, attempt: int) -> str | None:
    """Returns the error, if any."""
    folder.mkdir(parents=True)
    if image := instruction.get("image"):
        _say(f"Extracting image {image} to directory {folder}")
        Path(shutil.copy(_INSTALLER, folder)).chmod(0o755)
        (folder / "version").write_text(image.rpartition(":")[2].replace("-rke2", "+rke2") + "\n")
    else:
        _say(f"No image provided, creating empty working directory {folder}")
    command, arguments = instruction["command"], instruction.get("args", [])
    shown = f"{command} [{' '.join(arguments)}]"
    _say(f"Running command: {shown}")
    environment = {
        **os.environ,
        **dict(entry.split("=", 1) for entry in instruction.get("env", [])),
        "CATTLE_AGENT_EXECUTION_PWD": str(folder),
        "CATTLE_AGENT_ATTEMPT_NUMBER": str(attempt),
        "PATH": f"{os.environ['PATH']}:{folder}",
    }
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    try:
        process = subprocess.Popen([command, *arguments], cwd=folder, env=environment, **pipes)
    except FileNotFoundError:
        return f'exec: "{command}": executable file not found in $PATH'
    with process:
        output = threading.Thread(target=_copy, args=(process.stdout, f"{folder.name}:stdout"))
        output.start()
        _copy(process.stderr, f"{folder.name}:stderr")
        output.join()
    _say(f"Command {shown} finished with err: <nil> and exit code: {process.returncode}")
    # Upstream loses the error of a command that started, and logs its absence.
    return "<nil>" if process.returncode else None


def _copy(stream: IO[bytes], prefix: str) -> None:
    for text in stream:
        log.line("info", f"[{prefix}]: {text.decode(errors='replace').rstrip()}")


def _say(message: str) -> None:
    log.line("info", f"[Applyinator] {message}")
