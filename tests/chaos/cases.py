"""Which fault strikes when, and how the operator gets out of it."""

import itertools
import random
from collections import Counter
from typing import NamedTuple

SERVERS = {"kubeadm": ("cp1", "cp2", "cp3"), "rke2": ("s1", "s2", "s3")}
FAULTS = ("kill", "power_cycle", "lose", "partition", "full_disk", "second_operator", "start_at_task", "tags", "limit")
ENDINGS = ("resume", "undo")


class Moment(NamedTuple):
    header: str
    # The fault then waits until the victim's journal says that this step has begun.
    inside: str = ""


MOMENTS = {
    "1": Moment("Read the snapshot and compare"),
    "2": Moment("Step 2, lock the other servers"),
    "2mid": Moment("Step 2, stage", "stage"),
    "3": Moment("Step 3,", "safety"),
    "4": Moment("Step 4,"),
    "4mid": Moment("Step 4,", "fence"),
    "5": Moment("Step 5,", "set_aside"),
    "6": Moment("Step 6,", "restore"),
    "7": Moment("Step 7, start etcd"),
    "7mid": Moment("Step 7, wait for a quorum", "quorum"),
    "7end": Moment("Step 7, start the control plane", "unfence"),
    "8": Moment("Step 8, restart the kubelets"),
    "9": Moment("Verify members"),
}


class Case(NamedTuple):
    topology: str
    moment: str
    fault: str
    victim: str
    ending: str

    def __str__(self):
        return "-".join(self)


def everything():
    for topology, servers in SERVERS.items():
        for moment, fault, victim, ending in itertools.product(MOMENTS, FAULTS, servers, ENDINGS):
            # These two have no victim.
            if fault not in ("kill", "second_operator") or victim == servers[0]:
                yield Case(topology, moment, fault, victim, ending)
        # The plan does the one download.
        yield from (Case(topology, "1", "s3_stop", servers[0], ending) for ending in ENDINGS)


def _traits(case):
    topology, moment, fault, victim, ending = case
    return [topology, (topology, fault), (topology, moment), (moment, fault), (fault, ending), (moment, ending), victim]


def sample(seed, count):
    """Each next case is the least like those before it. A longer sample begins with the shorter one."""
    left, chosen, seen = list(everything()), [], Counter()
    random.Random(seed).shuffle(left)
    while left and len(chosen) < count:
        case = min(left, key=lambda each: sum(seen[trait] for trait in _traits(each)))
        left.remove(case)
        chosen.append(case)
        seen.update(_traits(case))
    return chosen
