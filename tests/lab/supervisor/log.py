"""Log lines in logrus's format, and the two ways in which the program ends."""

from __future__ import annotations

import json
import sys
import time


class Fatal(Exception):
    """Exit 1."""


class Shutdown(Exception):
    """Exit 0, whether the reason is good news or bad."""


def line(level: str, message: object) -> None:
    now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    sys.stderr.write(f'time="{now}" level={level} msg={json.dumps(str(message))}\n')
    sys.stderr.flush()


def info(message: object) -> None:
    line("info", message)


def warning(message: object) -> None:
    line("warning", message)


def error(message: object) -> None:
    line("error", message)
