"""What each machine is told to write, run and probe."""

from __future__ import annotations

import base64
import json
from collections.abc import Sequence
from pathlib import Path

from tests.lab.provisioning import names, s3
from tests.lab.provisioning.agent.secret import checksum
from tests.lab.provisioning.machines import Machine
from tests.lab.rancher.api import Api, Json
from tests.lab.rancher.objects import REGISTRY, secret_values

FILES = Path(__file__).with_name("files")
_CAPR = "/var/lib/rancher/capr"
_RUN_ONCE = f"{_CAPR}/idempotence/idempotent.sh"
_FOR_WORKERS = ("profile", "selinux", "protect-kernel-defaults", "kubelet-arg")
_SCHEDULE = {
    "disableSnapshots": "etcd-disable-snapshots",
    "snapshotRetention": "etcd-snapshot-retention",
    "snapshotScheduleCron": "etcd-snapshot-schedule-cron",
}


class Plans:
    """For one pass of the planner. `server` is always the URL that the machine joins, and empty for the init node."""

    def __init__(self, api: Api, spec: Json, status: Json) -> None:
        self._api, self._spec, self._status = api, spec, status
        self._tokens = secret_values(api.get(names.STATE))
        self._data_dir = spec["dataDirectories"]["k8sDistro"]
        self._image = f"{REGISTRY}/rancher/system-agent-installer-rke2:{spec['kubernetesVersion'].replace('+', '-')}"

    def desired(self, machine: Machine, server: str) -> Json:
        stamp = self.restart_stamp(machine, server)
        variable = f'$env:WINS_RESTART_STAMP="{stamp}"' if machine.is_windows else f"RESTART_STAMP={stamp}"
        instructions = [self._install(machine, variable)]
        return {"files": self._files(machine, server), "instructions": instructions, "probes": self._probes(machine)}

    def restart_stamp(self, machine: Machine, server: str) -> str:
        files = [file for file in self._files(machine, server) if not file.get("dynamic")]
        generations = self._spec.get("provisionGeneration", 0), self._status.get("configGeneration", 0)
        return checksum(json.dumps([generations, self._image, files]).encode())

    def snapshot(self, machine: Machine, server: str) -> Json:
        save = _instruction("create", "rke2", "etcd-snapshot", "save")
        return {"files": self._files(machine, server), "instructions": [self._install_only(machine), save]}

    def shutdown(self, machine: Machine, server: str) -> Json:
        folder = f"{self._data_dir}/server"
        steps = [self._kill_all(), *([self._remove_manifests()] if machine.is_server else [])]
        steps.append(_shell("remove idempotency tracking", f"rm -rf {_CAPR}/idempotence/etcd-restore"))
        if machine.has("etcd"):
            # It fails for ever where db/etcd is gone.
            steps.append(_instruction("create-etcd-tombstone", "touch", f"{folder}/db/etcd/tombstone"))
        if machine.is_server:
            steps += [
                _instruction(f"remove-{name}-directory", "rm", "-rf", f"{folder}/{name}") for name in ("tls", "cred")
            ]
        return {"files": self._files(machine, server), "instructions": steps}

    def restore(self, machine: Machine, file: Json) -> Json:
        """`file` is a snapshotFile."""
        files, environment = self._files(machine, "", with_s3=False), []
        flags = [
            "--cluster-reset",
            "--etcd-arg=advertise-client-urls=https://127.0.0.1:2379",
            "--etcd-disable-snapshots=false",
        ]
        if file.get("s3") is None:
            flags += [f"--cluster-reset-restore-path=db/snapshots/{file.get('name', '')}", "--etcd-s3=false"]
        else:
            settings, authorities = s3.render(self._api, file["s3"], self._spec)
            if key := settings.pop("etcd-s3-secret-key", None):
                environment.append(f"AWS_SECRET_ACCESS_KEY={key}")
            flags.append(f"--cluster-reset-restore-path={file.get('name', '')}")
            flags += [f"--{name}" if value is True else f"--{name}={value}" for name, value in settings.items()]
            files += authorities
        steps = [
            self._once("restore-kill-all", self._kill_all()),
            self._once("restore-manifest-removal", self._remove_manifests()),
            self._install_only(machine),
            self._once("clean-etcd-dir", _instruction("", "rm", "-rf", f"{self._data_dir}/server/db/etcd")),
            self._once("restore", _instruction("", "rke2", "server", *flags, env=environment)),
        ]
        return {"files": files, "instructions": steps}

    def pod_cleanup(self, machine: Machine) -> Json:
        return self._cleanup(machine, "post-restore-cleanup-pods-0", "clean_up_pods.sh", [machine.node])

    def node_cleanup(self, machine: Machine, keep: Sequence[str]) -> Json:
        return self._cleanup(machine, "cleanup-nodes", "clean_up_nodes.sh", keep)

    def _cleanup(self, machine: Machine, key: str, script: str, nodes: Sequence[str]) -> Json:
        plan, path = self.desired(machine, ""), f"{self._data_dir}/capr/etcd-restore/bin/{script}"
        environment = [f"KUBECTL={self._data_dir}/bin/kubectl", "KUBECONFIG=/etc/rancher/rke2/rke2.yaml"]
        plan["files"].append(_script(path))
        plan["instructions"].append(self._once(key, _instruction("", "/bin/sh", path, *nodes, env=environment)))
        return plan

    def _files(self, machine: Machine, server: str, with_s3: bool = True) -> list[Json]:
        config, files = self._config(machine, server), []
        if with_s3 and machine.has("etcd"):
            settings, files = s3.render(self._api, self._spec.get("etcd", {}).get("s3"), self._spec)
            config.update(settings)
        return [*files, _file(names.CONFIG_FILE, json.dumps(config, indent=2, sort_keys=True)), _script(_RUN_ONCE)]

    def _config(self, machine: Machine, server: str) -> Json:
        config = dict(self._spec.get("machineGlobalConfig") or {})
        labels = machine.body["metadata"]["labels"]
        for entry in self._spec.get("machineSelectorConfig") or []:
            if entry.get("machineLabelSelector", {}).get("matchLabels", {}).items() <= labels.items():
                config.update(entry.get("config") or {})
        if machine.is_server:
            config.update({"token": self._tokens["serverToken"], "agent-token": self._tokens["agentToken"]})
            config.update({_SCHEDULE[k]: v for k, v in self._spec.get("etcd", {}).items() if k in _SCHEDULE and v})
        else:
            config = {**{k: v for k, v in config.items() if k in _FOR_WORKERS}, "token": self._tokens["agentToken"]}
        return {
            **config,
            **({"server": server} if server else {}),
            **({} if machine.is_windows else {"data-dir": self._data_dir}),
            "node-ip": [machine.note("rke.cattle.io/internal-address")],
            "node-label": [
                f"{names.OS}={labels[names.OS]}",
                f"rke.cattle.io/machine={machine.body['metadata']['uid']}",
            ],
        }

    def _probes(self, machine: Machine) -> Json:
        actions = {"kubelet": {"url": "http://127.0.0.1:10248/healthz"}}
        if machine.has("etcd"):
            actions["etcd"] = {"url": "http://127.0.0.1:2381/health"}
        if machine.has("control-plane"):
            tls = f"{self._data_dir}/server/tls"
            keys = {
                "caCert": f"{tls}/server-ca.crt",
                "clientCert": f"{tls}/client-admin.crt",
                "clientKey": f"{tls}/client-admin.key",
            }
            actions["kube-apiserver"] = {"url": "https://127.0.0.1:6443/readyz", **keys}
            # The lab has no scheduler, and its controller manager has no port.
            for name in ("kube-controller-manager", "kube-scheduler"):
                actions[name] = {"url": "https://127.0.0.1:6443/livez/ping", **keys}
        timing = {"initialDelaySeconds": 1, "timeoutSeconds": 5, "successThreshold": 1, "failureThreshold": 2}
        return {name: {**timing, "httpGet": action} for name, action in actions.items()}

    def _install(self, machine: Machine, variable: str) -> Json:
        if machine.is_windows:
            step = _instruction("install", "powershell.exe", "-File", "run.ps1", env=[variable])
        else:
            role = [] if machine.is_server else ["INSTALL_RKE2_EXEC=agent"]
            step = _instruction(
                "install", "sh", "-c", "run.sh", env=[variable, f"RKE2_DATA_DIR={self._data_dir}", *role]
            )
        return {**step, "image": self._image}

    def _install_only(self, machine: Machine) -> Json:
        return self._install(machine, "INSTALL_RKE2_SKIP_START=true")

    def _kill_all(self) -> Json:
        return _shell("shutdown", "rke2-killall.sh", env=[f"RKE2_DATA_DIR={self._data_dir}"])

    def _remove_manifests(self) -> Json:
        return _shell("remove server manifests", f"rm -rf {self._data_dir}/server/manifests/rke2-*.yaml")

    def _once(self, key: str, step: Json) -> Json:
        request = json.dumps(self._status["etcdSnapshotRestore"], sort_keys=True)
        words = [f"etcd-restore/{key}", checksum(request.encode()), checksum(step["command"].encode())]
        arguments = ["-x", _RUN_ONCE, *words, step["command"], _CAPR, *step["args"]]
        return _instruction("-".join(["idempotent", *words]), "/bin/sh", *arguments, env=step.get("env", ()))


def _instruction(name: str, command: str, *arguments: str, env: Sequence[str] = ()) -> Json:
    return {"name": name, "command": command, "args": list(arguments), **({"env": list(env)} if env else {})}


def _shell(name: str, script: str, env: Sequence[str] = ()) -> Json:
    return _instruction(name, "/bin/sh", "-c", script, env=env)


def _file(path: str, text: str) -> Json:
    return {"path": path, "content": base64.b64encode(text.encode()).decode()}


def _script(path: str) -> Json:
    """Dynamic files are no part of the restart stamp."""
    return {**_file(path, (FILES / Path(path).name).read_text()), "dynamic": True}
