"""Compare the cleanup playbook with one `kubectl delete` per object, on the same objects and API server."""

from __future__ import annotations

import argparse
import os
import tempfile
import time
from pathlib import Path

from tests.lab.commands import each
from tests.lab.rancher import Management, Rancher, estate
from tests.lab.rancher.api import Json
from tests.lab.rancher.objects import RBAC, new, secret
from tests.support.runbooks import Operator

TARGET = 20
_NORMAN = {"cattle.io/creator": "norman"}


def _object(number: int) -> Json:
    """Of five: a token with a finalizer, one without, a preference, a Secret and a ClusterRole."""
    name = f"bench-{number}"
    return [
        new(estate.MANAGEMENT, "Token", name, finalizers=["controller.cattle.io/cat-token-controller"]),
        new(estate.MANAGEMENT, "Token", name),
        new(estate.MANAGEMENT, "Preference", f"{estate.ADMIN}/{name}"),
        secret(f"fleet-default/{name}", {"value": "x" * 500}),
        new(RBAC, "ClusterRole", name, labels=_NORMAN),
    ][number % 5]


def _one_by_one(management: Management, objects: list[Json]) -> float:
    """The least that a script could do: no waiting, and no second call for a finalizer."""
    started = time.perf_counter()
    for body in objects:
        group, metadata = body["apiVersion"].rpartition("/")[0], body["metadata"]
        place = ["-n", metadata["namespace"]] if "namespace" in metadata else []
        management.kubectl("delete", f"{body['kind']}.{group}".rstrip("."), metadata["name"], *place, "--wait=false")
    return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--objects", type=int, default=5000)
    parser.add_argument("--sample", type=int, default=100, help="how many kubectl deletes; the time is scaled")
    parser.add_argument("--all", action="store_true", help="run kubectl for every object")
    options = parser.parse_args()
    count = options.objects
    sample = count if options.all else min(options.sample, count)
    with tempfile.TemporaryDirectory() as folder, Management(Path(folder, "cluster")) as management:
        Rancher(management).populate()
        objects = [_object(number) for number in range(count + sample)]
        each(management.api.create, objects)
        management.kubectl("api-resources")  # Fills kubectl's discovery cache.
        operator = Operator(None, Path(folder, "operator"), management.environment)
        loads = [os.getloadavg()[0]]
        baseline = _one_by_one(management, objects[count:]) * count / sample
        plan = operator.run("rancher_server_cleanup").expect("planned")
        loads.append(os.getloadavg()[0])
        started = time.perf_counter()
        run = operator.type(plan.printed_command).expect("cleaned")
        seconds = time.perf_counter() - started
        loads.append(os.getloadavg()[0])
    steps = ", ".join(f"{step['name']} {step['seconds']}" for step in run.report["steps"])
    print(f"{len(os.sched_getaffinity(0))} cores, load before, between and after: {[round(n, 1) for n in loads]}")
    print(f"kubectl   {baseline:.1f} s for {count} objects" + (f", scaled from {sample}" if sample < count else ""))
    print(f"playbook  {seconds:.1f} s for {len(run.report['delete'])} objects, from start to exit ({steps})")
    verdict = "met" if baseline / seconds >= TARGET else "MISSED"
    print(f"Target, at least {TARGET} times faster: {verdict} ({baseline / seconds:.1f})")


if __name__ == "__main__":
    main()
