"""rancher-wins, the agent of a Windows machine, as a thread beside the stand-in for that host."""

from __future__ import annotations

import base64

from tests.lab.commands import wait_for
from tests.lab.files import write
from tests.lab.provisioning import names
from tests.lab.provisioning.agent.follower import Follower
from tests.lab.rancher.api import Api, Json
from tests.lab.windows import WindowsHost
from tests.lab.windows.manager import RefusedError

SERVICE = "rancher-wins"


class Wins:
    """With `ignores_stamp`, a new restart stamp is reported as applied and restarts nothing."""

    def __init__(self, api: Api, host: WindowsHost, secret_name: str, ignores_stamp: bool) -> None:
        self.ignores_stamp = ignores_stamp
        self._api, self._host, self._secret = api, host, f"{names.SECRETS}/{secret_name}"
        self._stamp: str | None = None
        self._follower: Follower | None = None
        if SERVICE not in host.services():
            host.add_service(SERVICE, status="Running")
        write(host.path("C:/etc/rancher/wins/config"), "systemagent:\n  remoteEnabled: true\n")

    def step(self) -> None:
        if self._host.services()[SERVICE] != "Running":
            self._follower = None
            return
        if not self._follower:
            self._follower = Follower(self._get, self._patch, self._apply, self._probe, lambda *_: None, cooldown=1)
        self._follower.step()

    def _get(self) -> Json:
        return self._api.get(self._secret)

    def _patch(self, body: Json) -> Json:
        return self._api.patch(self._secret, body)

    def _apply(self, plan: Json, digest: str, attempt: int) -> bool:
        for file in plan["files"]:
            write(self._host.path(file["path"]), base64.b64decode(file["content"]).decode())
        stamp = plan["instructions"][0]["env"][0]
        if self._stamp not in (None, stamp) and not self.ignores_stamp:
            try:
                self._restart()
            except RefusedError:
                return False
        self._stamp = stamp
        return True

    def _restart(self) -> None:
        host = self._host
        if host.services()["rke2"] != "Stopped":
            host.stop_by_hand()
        wait_for("rke2 to exit", lambda: not host.manager.running("rke2"), 30, 0.1)
        with host.lock:
            host.manager.start("rke2")

    def _probe(self, settings: Json) -> bool:
        return bool(self._host.kubelet_pid()) and not self._host.stuck()
