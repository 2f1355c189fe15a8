"""Usage: conda_install.py PREFIX CACHE SPEC... Installs packages from conda-forge."""

from __future__ import annotations

import asyncio
import os
import sys
from pathlib import Path


async def install(prefix: Path, cache: Path, specs: list[str]) -> None:
    import rattler

    gateway = rattler.Gateway(cache_dir=cache / "index")
    records = await rattler.solve(
        ["conda-forge"], specs, gateway=gateway, virtual_packages=rattler.VirtualPackage.detect()
    )
    await rattler.install(records, prefix, cache_dir=cache / "packages", show_progress=False)


if __name__ == "__main__":
    try:
        asyncio.run(install(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:]))
    except Exception as error:  # rattler's errors share no base class.
        sys.exit(f"{type(error).__name__}: {error}")
    # rattler's threads can crash an interpreter that is shutting down.
    os._exit(0)
