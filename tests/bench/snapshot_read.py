"""Compare reading a snapshot with `openssl sha256` of the same file, and show what memory follows."""

from __future__ import annotations

import argparse
import json
import os
import sys
import time
from pathlib import Path
from statistics import median

from tests.bench.snapshot_build import snapshot
from tests.lab.commands import run

TARGET = 1.5
_CHECKOUT = Path(__file__).resolve().parents[2]
# Mean value sizes that give files of about 600 MB and 150 MB.
_LARGE, _SMALL = 2900, 550
# The reader hashes on a second core, so other work slows it more than it slows openssl.
_QUIET = 0.25


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=11)
    parser.add_argument("--python", default=sys.executable, help="the interpreter that reads the snapshot")
    options = parser.parse_args()
    large, small = snapshot(_LARGE), snapshot(_SMALL)
    print(f"{run(options.python, '-V').strip()}, {run('openssl', 'version').split(' (')[0].strip()}")
    print(f"{len(os.sched_getaffinity(0))} cores, load {os.getloadavg()[0]:.2f}, {options.rounds} rounds, warm cache")
    ratio = _report(large, options.python, options.rounds)
    _report(small, options.python, options.rounds)
    verdict = "met" if ratio <= TARGET else "MISSED"
    print(f"\nTarget, at most {TARGET} times openssl on the large file: {verdict} ({ratio:.2f})")


def _report(path: Path, python: str, rounds: int) -> float:
    run("openssl", "sha256", path)
    baselines, reads = [], []
    began, others = time.perf_counter(), _cpu_of_others()
    # In turns, so that other load weighs on both alike.
    for _ in range(rounds):
        started = time.perf_counter()
        expected = run("openssl", "sha256", path).split()[-1]
        baselines.append(time.perf_counter() - started)
        reads.append(_probe(python, path))
        assert reads[-1]["sha256"] == expected
    others = (_cpu_of_others() - others) / (time.perf_counter() - began)
    ratios = [read["seconds"] / baseline for read, baseline in zip(reads, baselines)]
    rss, heap = max(read["rss"] for read in reads), _probe(python, path, "heap")["heap"]
    print(f"\n{path.stat().st_size / 1e6:.0f} MB, {reads[0]['keys']} live keys")
    print(f"  openssl sha256  {_spread(baselines)} s")
    print(f"  read_snapshot   {_spread([read['seconds'] for read in reads])} s")
    print(f"  its CPU time    {_spread([read['cpu'] for read in reads])} s")
    print(f"  ratio           {_spread(ratios)}")
    print(f"  other work      {max(others, 0):.2f} cores" + (": too busy to judge by" if others > _QUIET else ""))
    print(f"  peak RSS        {rss / 1e6:.0f} MB ({reads[0]['idle_rss'] / 1e6:.0f} MB before reading)")
    print(f"  peak heap       {heap / 1e6:.0f} MB")
    return median(ratios)


def _cpu_of_others() -> float:
    """The seconds that the machine has spent on anything but this process and its children."""
    user, nice, system, _, _, _, _, stolen = map(int, Path("/proc/stat").read_text().split()[1:9])
    return (user + nice + system + stolen) / os.sysconf("SC_CLK_TCK") - sum(os.times()[:4])


def _probe(python: str, *args: object) -> dict:
    environment = {**os.environ, "PYTHONPATH": str(_CHECKOUT / ".venv/collections")}
    return json.loads(run(python, "-m", "tests.bench.snapshot_probe", *args, cwd=_CHECKOUT, env=environment))


def _spread(values: list[float]) -> str:
    return f"{median(values):.2f} ({min(values):.2f} to {max(values):.2f})"


if __name__ == "__main__":
    main()
