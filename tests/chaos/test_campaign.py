import time

from tests.chaos.trial import Trial


def test_a_fault_breaks_no_promise(labs, case, tmp_path):
    trial, started = Trial(labs.take(case.topology), case, tmp_path), time.monotonic()
    try:
        assert trial.run() == []
    finally:
        print(
            f"\n{case} in {time.monotonic() - started:.0f} s: {'; '.join(trial.story)}", *trial.violations, sep="\n  "
        )
    labs.is_whole = case.fault != "lose"
