"""What must hold, judged from observations alone. Each function returns the violations that it finds."""

from itertools import groupby


def _stretches(answers):
    """For each member, the times for which it served one cluster's data without a break."""
    for host in {answer["host"] for answer in answers}:
        for serves, group in groupby((a for a in answers if a["host"] == host), lambda answer: answer["serves"]):
            unbroken = list(group)
            if serves:
                yield host, serves, unbroken[0]["answered"], unbroken[-1]["asked"]


def two_clusters(answers):
    """The marker counts as well as the id, since a reset gives RKE2 the same id each time."""
    return sorted(
        {
            f"two clusters served at once: {host} {serves} and {other['host']} {other['serves']}"
            for host, serves, start, end in _stretches(answers)
            for other in answers
            if other["serves"] not in (None, serves) and start <= other["asked"] and other["answered"] <= end
        }
    )


def empty_cluster(answers):
    return sorted({f"an empty cluster served on {a['host']}" for a in answers if a["serves"] and not a["serves"][1]})


def other_data(where, found, expected):
    wrong = sorted(key for key in {*found, *expected} if found.get(key) != expected.get(key))
    return [f"{where} differs in {len(wrong)} keys, such as {wrong[:8]}"] if wrong else []


def lost_writes(where, found, acknowledged):
    lost = [key for key in acknowledged if key not in found]
    return [f"{where} lacks {len(lost)} of {len(acknowledged)} acknowledged writes: {lost[:3]}"] if lost else []
