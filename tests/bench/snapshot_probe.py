"""Read one snapshot in this fresh process, and print the cost as JSON: snapshot_probe PATH."""

from __future__ import annotations

import json
import sys
import time
from pathlib import Path

from ansible_collections.lifeboat.kube.plugins.module_utils._snapshot.reader import read_snapshot


def _peak_rss() -> int:
    # Not getrusage, whose figure starts at the parent's.
    return int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) * 1024


def main() -> None:
    started, cpu = time.perf_counter(), time.process_time()
    snapshot = read_snapshot(sys.argv[1])
    cost = {"seconds": time.perf_counter() - started, "cpu": time.process_time() - cpu}
    if snapshot.findings:
        sys.exit(snapshot.findings[0]["message"])
    memory = {"rss": _peak_rss()}
    print(json.dumps({**cost, **memory, "keys": snapshot.info["key_count"], "sha256": snapshot.info["sha256"]}))


if __name__ == "__main__":
    main()
