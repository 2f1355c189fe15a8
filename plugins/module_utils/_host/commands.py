"""Running the host's own programs, always with a deadline."""

from __future__ import annotations

import contextlib
import os
import shutil
import subprocess
from collections.abc import Callable, Iterator, Mapping, Sequence

from .._errors import LifeboatError

# sudo's secure_path leaves some of these out.
_USUAL_FOLDERS = ("/usr/local/bin", "/usr/local/sbin", "/usr/bin", "/usr/sbin", "/bin", "/sbin", "/opt/bin")
# An operator's own settings would conflict with our flags, or send local requests to a proxy.
_DROPPED_VARIABLES = ("ETCD", "KUBECONFIG", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY")


def which(name: str) -> str | None:
    return shutil.which(name, path=os.pathsep.join([os.environ.get("PATH", ""), *_USUAL_FOLDERS]))


def is_binary(path: str) -> bool:
    """A wrapper script may ignore its arguments and start the service, so only binaries are asked for a version."""
    try:
        with open(path, "rb") as program:
            return program.read(4) == b"\x7fELF"
    except OSError:
        return False


def _environment(own: Mapping[str, str] | None) -> dict[str, str]:
    inherited = {name: value for name, value in os.environ.items() if not name.upper().startswith(_DROPPED_VARIABLES)}
    return {**inherited, "LC_ALL": "C", **(own or {})}


@contextlib.contextmanager
def started(
    argv: Sequence[str],
    log: str,
    *,
    env: Mapping[str, str] | None = None,
    folder: str = "/",
    in_child: Callable[[], None] | None = None,
) -> Iterator[subprocess.Popen[bytes]]:
    """Run a server with its output in a private file, and under the umask that systemd would give it."""
    with open(os.open(log, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as output:
        try:
            process = subprocess.Popen(
                argv,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                env=_environment(env),
                cwd=folder,
                umask=0o22,
                preexec_fn=in_child,
            )
        except OSError as error:
            raise LifeboatError(f"Cannot run {argv[0]}: {error.strerror}.", "Install it again.") from None
    try:
        yield process
    finally:
        process.kill()
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(30)


def exit_code(process: subprocess.Popen[bytes], timeout: float) -> int | None:
    with contextlib.suppress(subprocess.TimeoutExpired):
        return process.wait(timeout)
    return None


def run(argv: Sequence[str], *, timeout: float = 30, env: Mapping[str, str] | None = None, fix: str = "") -> str:
    """Return the standard output of a command that must succeed."""
    label = " ".join([os.path.basename(argv[0]), *argv[1:3]])
    try:
        done = subprocess.run(
            [which(argv[0]) or argv[0], *argv[1:]],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=timeout,
            env=_environment(env),
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise LifeboatError(f"`{label}` did not finish within {timeout:.0f} s.", fix) from None
    except OSError as error:
        raise LifeboatError(f"Cannot run {argv[0]}: {error.strerror}.", fix) from None
    if done.returncode:
        lines = done.stderr.decode(errors="replace").strip().splitlines() or ["no message"]
        # A Go panic ends in a stack trace; its cause is further up.
        cause = next((line for line in lines if line.lower().startswith(("error", "panic"))), lines[-1])
        raise LifeboatError(f"`{label}` exited with {done.returncode}: {cause[:300]}", fix)
    return done.stdout.decode(errors="replace")
