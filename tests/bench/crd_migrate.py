"""Compare migrating custom resources with one `kubectl` call per object, on the same API server."""

from __future__ import annotations

import argparse
import os
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / ".venv/collections"))

from ansible_collections.lifeboat.kube.plugins.plugin_utils._kube.api import Api
from ansible_collections.lifeboat.kube.plugins.plugin_utils._rancher.crds import migration

from tests.lab.loopback import LoopbackCluster
from tests.support import crds

TARGET = 20


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--objects", type=int, default=5000)
    parser.add_argument("--sample", type=int, default=200, help="kubectl calls to time and scale up; 0 runs them all")
    options = parser.parse_args()
    sample = min(options.sample or options.objects, options.objects)
    with tempfile.TemporaryDirectory() as root, LoopbackCluster(Path(root), members=1, etcd_version="3.5") as cluster:
        api = Api({"kubeconfig": str(cluster.kubeconfig)})
        ours = _upgraded(api, "ours.example.com", options.objects)
        theirs = _upgraded(api, "kubectl.example.com", sample)
        crds.apply(api, crds.definition(theirs.group, "v2", "v1"))
        # Fills kubectl's discovery cache.
        cluster.kubectl("get", theirs.name)
        load = os.getloadavg()[0]
        # Half before and half after, so that other load weighs on both alike.
        baseline = _kubectl(cluster, theirs.name, range(sample // 2))
        started = time.perf_counter()
        result = migration.migrate(api, [crds.definition(ours.group, "v1")], root, check_mode=False, say=lambda _: None)
        seconds = time.perf_counter() - started
        baseline += _kubectl(cluster, theirs.name, range(sample // 2, sample))
        assert [each["objects"] for each in result["migrated"]] == [options.objects], result
        assert crds.encodings(cluster, ours) == crds.encodings(cluster, theirs) == {"v1"}
    scaled = baseline / sample * options.objects
    print(f"{len(os.sched_getaffinity(0))} cores, load {load:.2f} to {os.getloadavg()[0]:.2f}")
    print(f"  crd_migrate  {seconds:.1f} s for {options.objects} objects, with the check, the export and the wait")
    print(f"  kubectl      {scaled:.1f} s, from {sample} calls of {baseline / sample * 1000:.0f} ms")
    verdict = "met" if scaled / seconds >= TARGET else "MISSED"
    print(f"Target, at least {TARGET} times faster: {verdict} ({scaled / seconds:.1f})")


def _upgraded(api: Api, group: str, count: int):
    resource = crds.apply(api, crds.definition(group, "v1", "v2"))
    crds.create(api, resource, [f"w{number}" for number in range(count)], {"size": "m", "colour": "red"})
    return resource


def _kubectl(cluster: LoopbackCluster, resource: str, numbers: range) -> float:
    started = time.perf_counter()
    for number in numbers:
        cluster.kubectl("patch", resource, f"w{number}", "--type=merge", "-p", "{}")
    return time.perf_counter() - started


if __name__ == "__main__":
    main()
