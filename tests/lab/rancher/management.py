"""Real etcd, kube-apiserver, kube-controller-manager and Helm on 127.0.0.1. Needs no root."""

from __future__ import annotations

import base64
import os
import socket
import ssl
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path

from tests.lab import ports, tools
from tests.lab.commands import run, wait_for
from tests.lab.errors import LabError
from tests.lab.files import render, write
from tests.lab.pki import Authority, service_account_signer
from tests.lab.rancher.api import Api
from tests.lab.rancher.kubelet import Kubelet

HELM_VERSION = "3.19.0"
_CONTROLLERS = "namespace,garbagecollector,serviceaccount,pvc-protection,pv-protection,deployment,replicaset"


def helm_bin() -> Path:
    return tools.from_conda_forge("helm", [f"kubernetes-helm=={HELM_VERSION}"])


class Management:
    """Entering starts the servers and waits until they work; leaving kills them. Logs are `root`/NAME.log.

    The constructor fetches the binaries, so `tools.require(Management, ...)` skips where there are none.
    `also_serves` adds addresses to the API server's certificate, for a relay in front of it.
    """

    api: Api

    def __init__(self, root: Path, controllers: bool = True, also_serves: Sequence[str] = ()) -> None:
        self.root = Path(root).resolve()
        self.controllers = controllers
        self.kubeconfig = self.root / "admin.conf"
        self.authority = Authority("kubernetes")
        self.helm_bin = helm_bin()
        self.url = ""
        self._names = ["localhost", "127.0.0.1", *also_serves]
        self._etcd_url = ""
        self._etcd_bin = tools.etcd_bin("3.5")
        self._kubernetes_bin = tools.kubernetes_bin()
        self._pki = self.root / "pki"
        self._processes: dict[str, subprocess.Popen[bytes]] = {}
        self._stack = ExitStack()

    def __enter__(self) -> Management:
        try:
            # The kernel kills a child when the thread that started it ends, and the caller's may end early.
            self._parent = self._stack.enter_context(ThreadPoolExecutor(1))
            self._start_etcd()
            self._start_apiserver()
            if self.controllers:
                self._start_controllers()
        except BaseException:
            self._stack.close()
            raise
        return self

    def __exit__(self, *exc_info: object) -> None:
        self._stack.close()

    @property
    def environment(self) -> dict[str, str]:
        """For `Operator`. This PATH replaces its own, so it has to lead to Ansible as well."""
        ansible = os.environ.get("LIFEBOAT_ANSIBLE_BIN", Path(sys.executable).parent)
        return {
            "PATH": f"{ansible}:{self.helm_bin}:{os.environ['PATH']}",
            "K8S_AUTH_KUBECONFIG": str(self.kubeconfig),
            **self._helm_homes(),
        }

    @cached_property
    def kubelet(self) -> Kubelet:
        """Started on first use. Until then pods stay Pending."""
        return self._stack.enter_context(Kubelet(self.api, self.authority, self._pki))

    def kubectl(self, *args: object, input: str | None = None, check: bool = True) -> str:
        return run(self._kubernetes_bin / "kubectl", *args, input=input, check=check, env=self._client_environment())

    def helm(self, *args: object, input: str | None = None, check: bool = True) -> str:
        return run(self.helm_bin / "helm", *args, input=input, check=check, env=self._client_environment())

    def etcdctl(self, *args: object, input: str | bytes | None = None, check: bool = True) -> str:
        return run(self._etcd_bin / "etcdctl", "--endpoints", self._etcd_url, *args, input=input, check=check, env={})

    def on_exit(self, callback: Callable[[], object]) -> None:
        """Call this on leaving, while the servers are still up."""
        self._stack.callback(callback)

    def _helm_homes(self) -> dict[str, str]:
        return {f"HELM_{kind.upper()}_HOME": str(self.root / "helm" / kind) for kind in ("cache", "config", "data")}

    def _client_environment(self) -> dict[str, str]:
        return {"PATH": os.defpath, "HOME": str(self.root), "KUBECONFIG": str(self.kubeconfig), **self._helm_homes()}

    def _start_etcd(self) -> None:
        port = ports.reserve(self._stack)
        self._etcd_url, peer = f"http://127.0.0.1:{port}", f"http://127.0.0.1:{ports.reserve(self._stack)}"
        flags = {
            "data-dir": self.root / "etcd",
            "listen-client-urls": self._etcd_url,
            "advertise-client-urls": self._etcd_url,
            "listen-peer-urls": peer,
            "initial-advertise-peer-urls": peer,
            "initial-cluster": f"default={peer}",
            "unsafe-no-fsync": "true",
            "log-level": "error",
        }
        self._spawn(self._etcd_bin / "etcd", flags)

        def listens() -> bool:
            with socket.create_connection(("127.0.0.1", port), timeout=5):
                return True

        # An API server that finds no etcd backs off for longer than etcd takes to start.
        self._wait_for("etcd", listens)

    def _start_apiserver(self) -> None:
        pki, port = self._pki, ports.reserve(self._stack)
        self.url = f"https://127.0.0.1:{port}"
        write(pki / "ca.crt", self.authority.own.cert)
        serving = self.authority.issue("kube-apiserver", serves=self._names, client=False)
        serving.save(pki / "apiserver.crt", pki / "apiserver.key")
        service_account_signer().save(pki / "sa.pub", pki / "sa.key")
        admin = self.authority.issue("kubernetes-admin", group="system:masters")
        admin.save(pki / "admin.crt", pki / "admin.key")
        pems = {"ca": self.authority.own.cert, "cert": admin.cert, "key": admin.key}
        encoded = {name: base64.b64encode(pem.encode()).decode() for name, pem in pems.items()}
        write(self.kubeconfig, render("loopback/admin.conf", server=self.url, **encoded), 0o600)
        flags = {
            "advertise-address": "127.0.0.1",
            "bind-address": "127.0.0.1",
            "secure-port": port,
            "authorization-mode": "RBAC",
            "client-ca-file": pki / "ca.crt",
            "tls-cert-file": pki / "apiserver.crt",
            "tls-private-key-file": pki / "apiserver.key",
            "service-account-issuer": "https://kubernetes.default.svc.cluster.local",
            "service-account-key-file": pki / "sa.pub",
            "service-account-signing-key-file": pki / "sa.key",
            "service-cluster-ip-range": "10.96.0.0/16",
            # An endpoint may not be a loopback address.
            "endpoint-reconciler-type": "none",
            # A dead webhook then fails for want of endpoints, and nothing dials its cluster IP.
            "enable-aggregator-routing": "true",
            "kubelet-preferred-address-types": "InternalIP",
            # Pods need not wait for their accounts.
            "disable-admission-plugins": "ServiceAccount",
            "enable-priority-and-fairness": "false",
            "profiling": "false",
            "etcd-servers": self._etcd_url,
        }
        self._spawn(self._kubernetes_bin / "kube-apiserver", flags)
        context = ssl.create_default_context(cadata=self.authority.own.cert)
        context.load_cert_chain(pki / "admin.crt", pki / "admin.key")
        self.api = Api(port, context)
        self._stack.callback(self.api.close)
        # The default namespace comes a moment after readiness.
        self._wait_for(
            "kube-apiserver", lambda: self.api.text("GET", "/readyz") and self.api.get("/api/v1/namespaces/default")
        )

    def _start_controllers(self) -> None:
        flags = {
            "kubeconfig": self.kubeconfig,
            "controllers": _CONTROLLERS,
            "leader-elect": "false",
            "secure-port": 0,
            "kube-api-qps": 1000,
            "kube-api-burst": 2000,
        }
        self._spawn(self._kubernetes_bin / "kube-controller-manager", flags)
        account = "/api/v1/namespaces/default/serviceaccounts/default"
        self._wait_for("kube-controller-manager", lambda: self.api.get(account))

    def _spawn(self, program: Path, flags: Mapping[str, object]) -> None:
        command = ["setpriv", "--pdeathsig=KILL", str(program), *(f"--{flag}={value}" for flag, value in flags.items())]
        self.root.mkdir(parents=True, exist_ok=True)
        # Collecting garbage less often saves a good part of the start.
        environment = {"PATH": os.environ["PATH"], "GOGC": "300"}
        with open(self.root / f"{program.name}.log", "ab") as log:
            streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            started = self._parent.submit(subprocess.Popen, command, env=environment, start_new_session=True, **streams)
            process = self._processes[program.name] = started.result()
        self._stack.callback(process.wait)
        self._stack.callback(process.kill)

    def _wait_for(self, name: str, probe: Callable[[], object]) -> None:
        process = self._processes[name]
        try:
            wait_for(name, lambda: process.poll() is not None or probe(), 240, interval=0.1)
            if process.poll() is not None:
                raise LabError(f"{name} exited with {process.returncode}")
        except LabError as error:
            raise LabError(f"{error}\n{(self.root / f'{name}.log').read_text(errors='replace')[-2000:]}") from None
