import pytest

from tests.lab.nspawn import Lab
from tests.support.runbooks import Operator


@pytest.fixture(scope="session")
def lab():
    return Lab()


@pytest.fixture
def operator(lab, tmp_path):
    return Operator(lab.inventory, tmp_path)
