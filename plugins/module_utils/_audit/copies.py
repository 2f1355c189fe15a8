"""What holds for a copy of a snapshot wherever it lies: when it was taken, and whether it counts."""

from __future__ import annotations

import calendar
import contextlib
import re
import time

from .._node.snapshot_folder import time_in_name
from .._types import Json
from .._units import time_text

GOOD, DAMAGED, UNCHECKED, FOREIGN = "good", "damaged", "unchecked", "foreign"
# The last second that has a date.
END_OF_TIME = 253402300799
# Clocks differ, and a snapshot may be saved while the audit runs.
_CLOCK_SLACK = 600
_STAMP = re.compile(r"(\d{4})-?(\d\d)-?(\d\d)T(\d\d):?(\d\d):?(\d\d)Z", re.ASCII)
_PROVES_DAMAGE = ("snapshot_corrupt", "s3_corrupt")
_DELETE = "Check the storage that it lies on, then delete it."


def stamp_in(text: str) -> int | None:
    with contextlib.suppress(ValueError):
        if found := _STAMP.search(text):
            return calendar.timegm(time.strptime("-".join(found.groups()), "%Y-%m-%d-%H-%M-%S"))
    return None


def taken_at(name: str, otherwise: float) -> float:
    """Copying or touching a file makes it look newer, but does not change the time in its name."""
    return min(otherwise, time_in_name(name) or stamp_in(name) or otherwise)


def _passed_over(state: str, problem: str, fix: str) -> Json:
    return {"state": state, "problem": problem, "fix": fix}


def new(path: str, created: float, size: int, recorded: Json | None, now: float) -> Json:
    """All that can be said without reading it. recorded is its manifest. A copy with a `problem` does not count."""
    copy = {"path": path, "created": created, "size": size, "state": UNCHECKED, "problem": None}
    expected = (recorded or {}).get("size", size)
    if expected != size or not size:
        problem = f"has {size} bytes, and its manifest says {expected}" if size else "is empty"
        return {**copy, **_passed_over(DAMAGED, f"{path} {problem}.", _DELETE)}
    if created > now + _CLOCK_SLACK:
        problem = f"{path} is dated {time_text(min(created, END_OF_TIME))}, in the future, so its age is not known."
        return {**copy, **_passed_over(UNCHECKED, problem, "Check the clocks of the controller and the host.")}
    return copy


def replaced(path: str) -> Json:
    problem = f"{path} is sound, but is not the file that its manifest describes."
    return _passed_over(DAMAGED, problem, "Find out what has replaced it, then delete it or its manifest.")


def _is_foreign(info: Json, recorded: Json, cluster: Json) -> bool:
    if cluster["uid"]:
        return bool(info["cluster_uid"] != cluster["uid"])
    if recorded.get("cluster") == cluster["name"]:
        return False
    return not any(set(member["peer_urls"]) & set(cluster["peer_urls"]) for member in info["members"])


def verdict(path: str, survey: Json, order: Json) -> Json:
    """The `state` and `problem` of a copy that has been read in full."""
    for finding in survey["findings"]:
        if not survey["info"]["valid"] or finding["code"] not in order["accept"]:
            if finding["code"] in _PROVES_DAMAGE:
                return _passed_over(DAMAGED, finding["message"], _DELETE)
            return _passed_over(UNCHECKED, finding["message"], finding["fix"])
    info, recorded = survey["info"], survey["manifest"] or {}
    if recorded.get("sha256", info["sha256"]) != info["sha256"]:
        return replaced(path)
    if _is_foreign(info, recorded, order["cluster"]):
        return _passed_over(FOREIGN, f"{path} is a snapshot of another cluster.", "Give each cluster its own folder.")
    return {"state": GOOD, "problem": None, "sha256": info["sha256"]}


def reading_order(order: Json) -> Json:
    """An audit shows no loss, so it needs no index."""
    return {"max_unpacked_size": order["max_unpacked_size"], "for_rke": order["for_rke"], "without_index": True}
