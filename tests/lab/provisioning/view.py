"""Everything that one pass of the planner works on."""

from __future__ import annotations

import copy

from tests.lab.provisioning import machines, names
from tests.lab.provisioning.machines import Machine
from tests.lab.provisioning.outcomes import Waiting
from tests.lab.provisioning.plans import Plans
from tests.lab.provisioning.release import Release
from tests.lab.rancher.api import Api, Json


class View:
    """`status` is a copy, which the pass changes and the planner then saves or drops."""

    def __init__(self, api: Api, release: Release, plane: Json) -> None:
        self.api, self.release = api, release
        self.spec: Json = plane["spec"]
        self.status: Json = copy.deepcopy(plane["status"])
        self.machines = machines.load(api, release)
        self.plans = Plans(api, self.spec, self.status)

    @property
    def paused(self) -> bool:
        return bool(self.api.get(names.CAPI_CLUSTER)["spec"].get("paused"))

    def pause(self, paused: bool) -> None:
        if paused != self.paused:
            self.api.patch(names.CAPI_CLUSTER, {"spec": {"paused": paused or None}})

    def elect(self) -> Machine:
        """The init node stays what it is for as long as it can."""
        candidates = sorted((each for each in self.machines if each.can_be_init), key=lambda each: not each.is_init)
        if not candidates:
            raise Waiting("waiting for viable init node")
        return self.designate(candidates[0])

    def designate(self, chosen: Machine) -> Machine:
        for machine in self.machines:
            machine.mark_init(machine is chosen)
        return chosen

    def server_for(self, machine: Machine) -> str:
        """Servers join the init node. A worker keeps the server that it has while that exists."""
        if machine.is_init:
            return ""
        planes = [each.note(names.JOIN_URL) for each in self.machines if each.is_server and not each.is_deleting]
        if not machine.is_server and machine.note(names.JOINED_TO) in planes:
            return machine.note(names.JOINED_TO)
        return next(each for each in self.machines if each.is_init).note(names.JOIN_URL)
