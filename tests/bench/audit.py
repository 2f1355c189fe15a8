"""Time whole audits of a small and a large fleet, each against a playbook that only pings the same hosts."""

from __future__ import annotations

import argparse
import contextlib
import json
import os
import resource
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from tests.bench.preflight import PING
from tests.lab.loopback import LoopbackCluster
from tests.support.audit import inventory_lines
from tests.support.loopback import snapshot
from tests.support.runbooks import Operator, Run

# The most that a host of the large fleet may cost, in hosts of the small one.
TARGET = 1.25
# A hundred idle members should not weigh on what is measured.
_QUIET = {"heartbeat-interval": 500, "election-timeout": 2500}


class Cost(NamedTuple):
    wall: float
    cpu: float


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hosts", type=int, nargs=2, default=[10, 100], metavar=("SMALL", "LARGE"))
    small, large = sorted(parser.parse_args().hosts)
    load, lines, per_host = os.getloadavg()[0], [], {}
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as stack:
        operator = Operator(Path(folder, "fleet.ini"), Path(folder, "operator"))
        (operator.folder / "ping.yml").write_text(json.dumps(PING))
        print("hosts  audit wall  audit CPU  ping wall  ping CPU  wall ratio  CPU ratio  CPU a host")
        for size in (small, large):
            while len(lines) < size:
                lines += _add_cluster(stack, Path(folder), f"c{len(lines):03}")
            operator.inventory.write_text("\n".join([*lines, ""]))
            audit, ping = _measure(operator, size)
            per_host[size] = audit.cpu / size
            print(
                f"{size:5}  {audit.wall:8.1f} s  {audit.cpu:7.1f} s  {ping.wall:7.1f} s  {ping.cpu:6.1f} s"
                f"  {audit.wall / ping.wall:10.1f}  {audit.cpu / ping.cpu:9.1f}  {per_host[size]:8.2f} s",
                flush=True,
            )
    growth = per_host[large] / per_host[small]
    print(f"{len(os.sched_getaffinity(0))} cores, load {load:.2f} to {os.getloadavg()[0]:.2f}")
    verdict = "met" if growth <= TARGET else "MISSED"
    print(f"Target, CPU a host at {large} at most {TARGET} times that at {small}: {verdict} ({growth:.2f})")


def _add_cluster(stack: contextlib.ExitStack, root: Path, label: str) -> list[str]:
    """A cluster of one is the costliest shape, as its host takes every step."""
    cluster = LoopbackCluster(root / label, members=1, etcd_version="3.5", apiserver=False, etcd_settings=_QUIET)
    snapshot(stack.enter_context(cluster))
    return inventory_lines(label, cluster)


def _measure(operator: Operator, size: int) -> tuple[Cost, Cost]:
    pinged, ping = _timed(operator, ["ansible-playbook", "-i", str(operator.inventory), "ping.yml"])
    assert (pinged.code, pinged.output.count("ok: [")) == (0, size), pinged.output
    audited, audit = _timed(operator, operator.command("audit"))
    assert [row["preflight"] for row in audited.expect("audited").report["fleet"]] == ["passed"] * size
    return audit, ping


def _timed(operator: Operator, command: list[str]) -> tuple[Run, Cost]:
    """CPU time is that of Ansible and of the modules, and leaves out the etcd members."""

    def clocks() -> Cost:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return Cost(time.perf_counter(), usage.ru_utime + usage.ru_stime)

    before, run, after = clocks(), operator.type(command), clocks()
    return run, Cost(after.wall - before.wall, after.cpu - before.cpu)


if __name__ == "__main__":
    main()
