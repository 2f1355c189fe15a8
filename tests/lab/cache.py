"""Folders that are built once from a recipe and kept outside the checkout."""

from __future__ import annotations

import fcntl
import hashlib
import json
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path


def lab_dir() -> Path:
    """Where caches and the state of the running lab live."""
    cache_home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("LIFEBOAT_LAB_DIR") or cache_home / "lifeboat-lab").resolve()


def digest(recipe: object) -> str:
    """A short key for anything that JSON can hold."""
    return hashlib.sha256(json.dumps(recipe, sort_keys=True).encode()).hexdigest()[:12]


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Wait until no other process holds `path`, then hold it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def cached(name: str, recipe: object, build: Callable[[Path], None], *, keep_others: bool = True) -> Path:
    """Return the folder for `recipe`, calling `build` with an empty folder if there is none yet.

    The folder gets its final name only once `build` has returned, so a half-finished one is never used.
    Folders of the same name from other recipes stay for whoever still uses them, unless `keep_others` is false.
    """
    final = lab_dir() / "cache" / f"{name}-{digest(recipe)}"
    if final.is_dir():
        return final
    with locked(final.with_name(f".{name}.lock")):
        if not final.is_dir():
            partial = final.with_name(f".{name}.partial")
            if partial.exists():
                shutil.rmtree(partial)
            partial.mkdir()
            build(partial)
            for outdated in [] if keep_others else final.parent.glob(f"{name}-{'?' * 12}"):
                # Renamed first, so that a half-deleted folder is never used either.
                shutil.rmtree(outdated.rename(outdated.with_name(f".{outdated.name}.outdated")))
            partial.rename(final)
    return final
