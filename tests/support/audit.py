"""Several loopback clusters in one inventory, and files that are made to look older or are damaged."""

import json
import os
import time
from pathlib import Path


def inventory_lines(label, cluster):
    """Every loopback cluster has an etcd1, so each host gets its cluster's label before its name."""
    return [f"{label}-{line} lifeboat_label={label}" for line in cluster.inventory.read_text().splitlines()]


def flip_a_bit(path):
    data = bytearray(Path(path).read_bytes())
    data[len(data) // 2] ^= 1
    status = os.stat(path)
    Path(path).write_bytes(data)
    os.utime(path, (status.st_atime, status.st_mtime))


def backdate(path, hours):
    moment = time.time() - hours * 3600
    os.utime(path, (moment, moment))
    manifest = Path(f"{path}.manifest.json")
    if manifest.exists():
        created = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(moment))
        manifest.write_text(json.dumps({**json.loads(manifest.read_text()), "created": created}))
    return path
