import time

from tests.chaos.trial import Trial


def test_a_fault_breaks_no_promise(labs, case, tmp_path):
    trial, started = Trial(labs.take(case.topology), case, tmp_path), time.monotonic()
    try:
        violations = trial.run()
    except Exception as error:
        # pytest would not say why until the whole campaign is over.
        trial.story.append(f"{type(error).__name__}: {str(error)[:300]}")
        raise
    finally:
        print(
            f"\n{case} in {time.monotonic() - started:.0f} s: {'; '.join(trial.story)}", *trial.violations, sep="\n  "
        )
    assert violations == []
    labs.is_whole = case.fault != "lose"
