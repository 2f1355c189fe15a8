import contextlib
import itertools

import pytest

from tests.lab.loopback import LoopbackCluster
from tests.lab.tools import oldest_python, require
from tests.support.runbooks import Operator


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Start a cluster: plain etcd 3.5 unless told otherwise. Returns it and its operator."""
    monkeypatch.setenv("LIFEBOAT_HOST_PYTHON", str(require(oldest_python)))
    numbers = itertools.count(1)
    with contextlib.ExitStack() as stack:

        def start_cluster(**options):
            root = tmp_path / f"c{next(numbers)}"
            options = {"etcd_version": "3.5", "apiserver": False, **options}
            cluster = stack.enter_context(require(LoopbackCluster, root, **options))
            return cluster, Operator(cluster.inventory, root / "operator")

        yield start_cluster
