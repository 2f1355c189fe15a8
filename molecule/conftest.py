import os

import pytest

from tests.lab.nspawn import Lab
from tests.support.rke2 import Cluster
from tests.support.runbooks import Operator


@pytest.fixture(scope="session")
def lab():
    """None on the user's own machines."""
    return None if os.environ.get("LIFEBOAT_OWN_MACHINES") else Lab()


@pytest.fixture(scope="session")
def inventory():
    return os.environ["LIFEBOAT_INVENTORY"]


@pytest.fixture
def operator(inventory, tmp_path):
    return Operator(
        inventory, tmp_path, {"ANSIBLE_BECOME": "true"} if os.environ.get("LIFEBOAT_OWN_MACHINES") else None
    )


@pytest.fixture(scope="session")
def cluster(inventory, lab):
    return Cluster(inventory, lab)
