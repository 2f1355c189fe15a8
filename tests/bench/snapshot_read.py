"""Compare verifying and indexing a snapshot with `openssl sha256` and `etcdutl snapshot status`."""

from __future__ import annotations

import argparse
import json
import os
import sys
from pathlib import Path

from tests.bench import figures
from tests.bench.snapshot_build import snapshot
from tests.lab import tools
from tests.lab.commands import run

_CHECKOUT = Path(__file__).resolve().parents[2]
# The number of keys, and the mean size of a value.
_LARGE = ((150_000, 2900), (1_500_000, 2900))
_MANY = ((250_000, 100), (1_000_000, 100))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--python", default=sys.executable, help="the interpreter that reads the snapshot")
    python = parser.parse_args().python
    print(f"{run(python, '-V').strip()}, {run('openssl', 'version').split(' (')[0].strip()}")
    for shape in _LARGE:
        _compare(snapshot(*shape), python, ["openssl", "sha256"], 1.3)
    for shape in _MANY:
        _compare(snapshot(*shape), python, [tools.etcd_bin("3.5") / "etcdutl", "snapshot", "status"], 3)


def _compare(path: Path, python: str, baseline: list, target: float) -> None:
    expected, reads = run("openssl", "sha256", path).split()[-1], []

    def read() -> float:
        reads.append(_probe(python, path))
        assert reads[-1]["sha256"] == expected
        return reads[-1]["seconds"]

    times = figures.alternate(read, lambda: figures.timed(lambda: run(*baseline, path)), figures.rounds(5))
    what = f"{path.stat().st_size / 1e6:.0f} MB, {reads[0]['keys']} keys, against {Path(baseline[0]).name}"
    figures.report(what, *times, target)
    # The resident size bounds the heap, as the reader maps no file.
    memory = f"peak memory {max(each['rss'] for each in reads) / 1e6:.0f} MB"
    print(f"  CPU time {figures.spread([each['cpu'] for each in reads])}, {memory}")


def _probe(python: str, path: Path) -> dict:
    environment = {**os.environ, "PYTHONPATH": str(_CHECKOUT / ".venv/collections")}
    return json.loads(run(python, "-m", "tests.bench.snapshot_probe", path, cwd=_CHECKOUT, env=environment))


if __name__ == "__main__":
    main()
