import pytest

from tests.lab.provisioning import Provisioned
from tests.lab.tools import require


@pytest.fixture(scope="session")
def rancher(cluster, lab, tmp_path_factory):
    """After `cluster`, which reads the data-dir from a file that the adoption removes."""
    with require(Provisioned, lab, tmp_path_factory.mktemp("rancher")) as provisioned:
        yield provisioned
