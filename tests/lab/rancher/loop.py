"""A background thread that repeats one step."""

from __future__ import annotations

import threading
import traceback
from collections.abc import Callable

from tests.lab.errors import LabError


class Loop:
    def __init__(self, step: Callable[[], object], interval: float) -> None:
        self._step = step
        self._interval = interval
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._run, name=step.__qualname__, daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._stopped.set()
        self._thread.join(120)

    def _run(self) -> None:
        while not self._stopped.wait(self._interval):
            try:
                self._step()
            except LabError:  # Tests delete and break things under a controller's feet.
                continue
            except Exception:
                traceback.print_exc()
