"""One Windows host: a folder with a drive in it, a login shell, and threads that play the operating system."""

from __future__ import annotations

import contextlib
import json
import math
import shlex
import socket
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path

from tests.lab import tools
from tests.lab.commands import wait_for
from tests.lab.files import write
from tests.lab.pki import Authority
from tests.lab.windows.kubelet import Heartbeat
from tests.lab.windows.manager import Manager, RefusedError, Service

POWERSHELL_VERSION = "7.6.6"
CONTROL_SET = "HKLM:\\SYSTEM\\CurrentControlSet\\"
BOOT_KEY = r"Control\Session Manager\Memory Management\PrefetchParameters"
_BEAT = 2


def pwsh() -> Path:
    return tools.from_conda_forge("powershell", [f"powershell=={POWERSHELL_VERSION}"]) / "pwsh"


class WindowsHost:
    """Lives in `root/name`. Entering boots it and waits for its kubelet; leaving kills everything.

    `kubectl` is the start of an administrator's command, or a function that returns it.
    The constructor fetches pwsh, so `tools.require(WindowsHost, ...)` skips where there is none.
    """

    def __init__(
        self,
        root: Path,
        name: str,
        kubectl: Sequence[object] | Callable[[], Sequence[object]] | None = None,
        config: str = "server: https://127.0.0.1:9345\ntoken: windows-join-token\n",
        server_ca_pem: str | None = None,
        *,
        rancher: bool = True,
        address: str = "192.0.2.50",
        data_dir: str = r"C:\var\lib\rancher\rke2",
    ) -> None:
        self.name = name
        self.root = root.resolve() / name
        self.address = address
        self.shell = self.root / "bin/login"
        self.manager = Manager(self.path(r"C:\usr\local\bin\rke2"), self.path(data_dir))
        self.registry: dict[str, dict] = {
            r"Services\rke2": {"ImagePath": r"C:\usr\local\bin\rke2 agent --config c:\etc\rancher\rke2\config.yaml"},
            r"Services\Tcpip\Parameters": {"Hostname": name.upper()},
            r"Control\Session Manager\Environment": {"OS": "Windows_NT"},
            BOOT_KEY: {"BootId": 0},
        }
        self.lock = threading.RLock()
        self._pwsh = pwsh()
        self._kubectl = kubectl if kubectl is None or callable(kubectl) else lambda: kubectl
        self._heartbeats: dict[int, Heartbeat] = {}
        self._booted = 0
        self._closing = threading.Event()
        self._threads: list[threading.Thread] = []
        self._install(config, server_ca_pem)
        if rancher:
            self.add_service("rancher-wins")
            self.add_service("csiproxy")
        self.add_service("rke2", depends_on=["rancher-wins"] if rancher else [])

    def __enter__(self) -> WindowsHost:
        self._listener = socket.create_server(("127.0.0.1", 0))
        write(self.root / "manager.port", str(self._listener.getsockname()[1]))
        self._threads = [threading.Thread(target=loop, daemon=True) for loop in (self._serve, self._tick, self._post)]
        for thread in self._threads:
            thread.start()
        try:
            self.reboot()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *exc_info: object) -> None:
        self._closing.set()
        self._listener.shutdown(socket.SHUT_RDWR)
        for thread in self._threads:
            thread.join()
        self._listener.close()
        self.manager.power_off()

    @property
    def inventory_line(self) -> str:
        variables = {"connection": "local", "shell_type": "powershell", "shell_executable": self.shell, "pipelining": 1}
        return " ".join([self.name, *(f"ansible_{key}={shlex.quote(str(value))}" for key, value in variables.items())])

    def path(self, windows_path: str) -> Path:
        """Where a path on drive C: really is."""
        relative = windows_path.replace("\\", "/").removeprefix("C:").removeprefix("c:").lstrip("/")
        return self.root / "C:" / relative

    def services(self) -> dict[str, str]:
        with self.lock:
            return {name: service.status for name, service in self.manager.services.items()}

    def kubelet_pid(self) -> int | None:
        """The oldest kubelet's, which holds the port."""
        with self.lock:
            return next((process.pid for process in self.manager.running("kubelet")), None)

    def stuck(self) -> bool:
        """Whether the kubelet has stopped posting for good."""
        heartbeat = self._heartbeats.get(self.kubelet_pid() or 0)
        return bool(heartbeat and heartbeat.stuck)

    def add_service(self, name: str, **properties: object) -> None:
        with self.lock:
            self.manager.services[name] = Service(name, **properties)

    def reboot(self) -> None:
        with self.lock:
            self.manager.power_off()
            self._booted = int(time.time())
            self.registry[BOOT_KEY]["BootId"] += 1
            for service in self.manager.services.values():
                if (service.start_type, service.status) == ("Automatic", "Stopped"):
                    self.manager.start(service.name)
        wait_for(f"{self.name}'s kubelet", self.kubelet_pid, 30, interval=0.05)

    def stop_by_hand(self, name: str = "rke2") -> None:
        with self.lock:
            self.manager.stop(name)

    def restart_by_hand(self) -> None:
        """Restart-Service rke2: it starts the service as soon as that reports Stopped."""
        with self.lock:
            self.manager.stop("rke2")
            self.manager.start("rke2")

    def crash_kubelet_after(self, seconds: float | None) -> None:
        """Applies to every kubelet that starts from now on."""
        self.manager.kubelet_lifetime = math.inf if seconds is None else seconds

    def outlive_stop(self, *names: str) -> None:
        """These processes no longer end when the service stops."""
        self.manager.hanging = names

    def fail_rke2(self, message: str | None) -> None:
        """From now on rke2 reports Running, logs this and exits."""
        self.manager.fatal = message

    def set_administrator(self, elevated: bool) -> None:
        # A token that UAC has filtered still lists the group.
        level = 12288 if elevated else 8192
        groups = f'"Administrators","Alias","S-1-5-32-544",""\n"Mandatory Level","Label","S-1-16-{level}",""'
        write(self.path(r"C:\Windows\System32\whoami.exe"), f"#!/bin/sh\necho '{groups}'\n", 0o755)
        self._elevated = elevated

    def _install(self, config: str, server_ca_pem: str | None) -> None:
        write(self.path(r"C:\etc\rancher\rke2\config.yaml"), config)
        write(self.path(r"C:\etc\rancher\node\password"), f"password-of-{self.name}\n")
        authority = Authority("rke2-ca")
        client = authority.issue(f"system:node:{self.name.lower()}", group="system:nodes")
        write(self.manager.data_dir / "agent/server-ca.crt", server_ca_pem or authority.own.cert)
        client.save(*(self.manager.data_dir / f"agent/client-kubelet.{end}" for end in ("crt", "key")))
        (self.root / "c:").symlink_to("C:")
        self.set_administrator(True)
        environment = {
            "SystemDrive": "C:",
            "SystemRoot": r"C:\Windows",
            "HOME": self.root / "home",
            "PATH": f"{self.root}/bin:/usr/bin:/bin",
            "PSModulePath": Path(__file__).parent,
            "POWERSHELL_TELEMETRY_OPTOUT": 1,
            "POWERSHELL_UPDATECHECK": "Off",
            "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": 1,
            "DOTNET_EnableDiagnostics": 0,
            "DOTNET_TieredPGO": 0,
        }
        (self.root / "home").mkdir()
        settings = shlex.join(f"{key}={value}" for key, value in environment.items())
        # With the host's folder as the working directory, C:/etc is a relative path that leads into it.
        login = f'#!/bin/sh\ncd {shlex.quote(str(self.root))} && exec env -i {settings} /bin/sh "$@"\n'
        write(self.shell, login, 0o755)
        for spelling in ("powershell", "PowerShell"):
            write(self.root / "bin" / spelling, f'#!/bin/sh\nexec {shlex.quote(str(self._pwsh))} "$@"\n', 0o755)

    def _answer(self, verb: str, name: str) -> object:
        services = self.manager.services
        if verb in ("start", "stop"):
            if not self._elevated:
                raise RefusedError("Access is denied")
            return getattr(self.manager, verb)(name)
        return {
            "service": lambda: asdict(services[name]) if name in services else None,
            "needs": lambda: [asdict(services[needed]) for needed in services[name].depends_on],
            "dependents": lambda: [asdict(service) for service in self.manager.dependents(name)],
            "registry": lambda: self.registry.get(name.removeprefix(CONTROL_SET)),
            "events": lambda: self.manager.events[::-1] if name == "rke2" else [],
            "addresses": lambda: ["fe80::1%4", "::1", self.address, "169.254.7.7", "127.0.0.1"],
            "booted": lambda: self._booted,
        }[verb]()

    def _serve(self) -> None:
        while not self._closing.is_set():
            with contextlib.suppress(OSError), self._listener.accept()[0] as client, client.makefile() as request:
                verb, _, name = request.readline().rstrip("\n").partition(" ")
                with self.lock:
                    try:
                        reply = {"value": self._answer(verb, name)}
                    except (RefusedError, KeyError) as error:
                        reply = {"error": str(error)}
                    client.sendall(json.dumps(reply).encode())

    def _tick(self) -> None:
        while not self._closing.wait(0.05):
            with self.lock:
                self.manager.tick()

    def _post(self) -> None:
        while self._kubectl and not self._closing.is_set():
            if pid := self.kubelet_pid():
                fresh = Heartbeat(self._kubectl, self.name.lower(), self.address, str(self._booted))
                self._heartbeats.setdefault(pid, fresh).beat()
            self._closing.wait(_BEAT if pid else 0.1)
