import os

import pytest

from tests.chaos import cases
from tests.lab.errors import Unavailable
from tests.lab.nspawn import Lab
from tests.lab.tools import require


def pytest_generate_tests(metafunc):
    if "case" not in metafunc.fixturenames:
        return
    if names := os.environ.get("CASES", "").split():
        chosen = [cases.Case(*name.split("-")) for name in names]
    else:
        chosen = cases.sample(int(os.environ.get("SEED") or 1), int(os.environ.get("RUNS") or 60))
        # One lab serves many runs.
        chosen.sort(key=lambda case: case.topology)
    metafunc.parametrize("case", chosen, ids=str)


class Labs:
    """Hands the last cluster on if it is whole."""

    def __init__(self):
        if os.geteuid() != 0:
            raise Unavailable("The campaign's lab needs root.")
        self.lab, self.is_whole = Lab(), False

    def take(self, topology):
        if not self.is_whole or self.lab.topology != topology:
            self.lab.down()
            self.lab.up(topology, small_disks=True)
        self.is_whole = False
        return self.lab


@pytest.fixture(scope="session")
def labs():
    labs = require(Labs)
    yield labs
    labs.lab.down()
