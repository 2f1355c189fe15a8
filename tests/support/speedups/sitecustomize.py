"""Python imports this at start-up when Operator has put the folder on PYTHONPATH."""

import atexit
import gc
import sys

import lifeboat_bytecode  # noqa: F401

# Imports leave little garbage, and a collection in a forked worker copies every page that it visits.
gc.set_threshold(100_000)
atexit.register(gc.freeze)

if sys.argv[0].endswith("ansible-playbook"):
    import lifeboat_controller

    lifeboat_controller.install()
