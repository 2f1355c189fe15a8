from __future__ import annotations

import pytest
from ansible_collections.lifeboat.kube.plugins.module_utils._snapshot.reader import read_snapshot


@pytest.fixture
def read(tmp_path):
    """Read bytes as a snapshot file, whose name says nothing about its format."""

    def read_bytes(data, **options):
        path = tmp_path / "snapshot"
        path.write_bytes(data)
        return read_snapshot(str(path), **{"tmp_dir": str(tmp_path), **options})

    return read_bytes
