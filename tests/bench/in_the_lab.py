"""Run the named benchmarks, or all that need the kubeadm lab."""

import sys
import tempfile
from pathlib import Path

from tests.bench import outage, preflight, transfer
from tests.lab.nspawn import Lab

BENCHMARKS = {"preflight": preflight, "transfer": transfer, "outage": outage}


def main(names):
    lab = Lab()
    lab.down()
    try:
        lab.up("kubeadm")
        for name in names or BENCHMARKS:
            with tempfile.TemporaryDirectory() as folder:
                BENCHMARKS[name].measure(lab, Path(folder))
    finally:
        lab.down()


if __name__ == "__main__":
    main(sys.argv[1:])
