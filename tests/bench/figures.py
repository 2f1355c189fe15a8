"""What the benchmarks share: taking turns with the baseline, and one way to state a result."""

import os
import statistics
import time


def rounds(default):
    return int(os.environ.get("ROUNDS") or default)


def timed(action):
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def alternate(ours, baseline, count):
    """Each returns its seconds. They take turns, so that a change in the machine's load hits both."""
    return tuple(zip(*((ours(), baseline()) for _ in range(count))))


def spread(seconds):
    return f"{statistics.median(seconds):.2f} s ({min(seconds):.2f} to {max(seconds):.2f})"


def report(what, ours, baseline, target):
    ratio = statistics.median(ours) / statistics.median(baseline)
    verdict = "met" if ratio <= target else "MISSED"
    print(
        f"{what}: {spread(ours)} against {spread(baseline)}, ratio {ratio:.2f}, target {target} {verdict}", flush=True
    )
