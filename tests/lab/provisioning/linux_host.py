"""Put the agent on a running host, as if Rancher had installed that host."""

from __future__ import annotations

import base64
import io
import json
import tarfile
from pathlib import Path

import yaml

from tests.lab.nspawn import Lab
from tests.lab.provisioning import names
from tests.lab.provisioning.machines import Machine
from tests.lab.provisioning.plans import FILES

_HOME = "usr/lib/lab-system-agent"
_UNIT = "rancher-system-agent"
# The plan's one file replaces the lab's own configuration, whose `server` would outlive a change of init node.
_START = f"""set -e
tar -xmC /
cd /etc/rancher/rke2 && rm -f config.yaml config.yaml.d/50-data-dir.yaml token
systemctl --quiet enable {_UNIT}
systemctl restart {_UNIT}"""


def connection_info(url: str, authority: str, token: str, secret_name: str) -> str:
    cluster = {"server": url, "certificate-authority-data": base64.b64encode(authority.encode()).decode()}
    kubeconfig = {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": "agent", "cluster": cluster}],
        "users": [{"name": "agent", "user": {"token": token}}],
        "contexts": [{"name": "agent", "context": {"cluster": "agent", "user": "agent"}}],
        "current-context": "agent",
    }
    return json.dumps(
        {"kubeConfig": yaml.safe_dump(kubeconfig), "namespace": names.NAMESPACE, "secretName": secret_name}
    )


def install(lab: Lab, machine: Machine, connection: str, data_dir: str, stamp: str, cooldown: float) -> None:
    """`stamp` is that of the machine's first plan, which therefore restarts nothing."""
    path = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:/opt/rke2/bin:/opt/bin"
    files = {
        **{
            f"{_HOME}/agent/{file.name}": (file.read_text(), 0o644)
            for file in Path(__file__).with_name("agent").glob("*.py")
        },
        f"{_HOME}/run.sh": ((FILES / "run.sh").read_text(), 0o755),
        f"usr/local/bin/{_UNIT}": ((FILES / _UNIT).read_text(), 0o755),
        f"etc/systemd/system/{_UNIT}.service": ((FILES / f"{_UNIT}.service").read_text(), 0o644),
        f"etc/systemd/system/{_UNIT}.env": (f"PATH={path}\nLAB_COOLDOWN={cooldown}\n", 0o600),
        "etc/rancher/agent/config.yaml": ((FILES / "config.yaml").read_text(), 0o600),
        "etc/rancher/agent/cattle-id": (f"{machine.identity}\n", 0o600),
        "var/lib/rancher/agent/rancher2_connection_info.json": (connection, 0o600),
        f"{data_dir.lstrip('/')}/system-agent-installer/rke2_restart_stamp": (f"{stamp}\n", 0o644),
    }
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        for name, (text, mode) in files.items():
            member = tarfile.TarInfo(name)
            member.size, member.mode = len(text.encode()), mode
            tar.addfile(member, io.BytesIO(text.encode()))
    lab.run(machine.node, _START, input=archive.getvalue())


def stop(lab: Lab, host: str) -> None:
    lab.run(host, f"systemctl --quiet disable --now {_UNIT}", check=False)
