"""An RKE2 or K3s cluster, in the lab or on the user's own machines, seen with its own tools alone."""

import base64
import json
import re
import shlex
import sys
import tempfile
from pathlib import Path

from tests.lab.commands import each, run, wait_for
from tests.lab.errors import LabError

_PATH = "PATH=$PATH:/usr/local/bin:/opt/rke2/bin"


class Cluster:
    """The inventory has the groups `servers`, first server first, and `agents`. With no lab, commands use Ansible."""

    def __init__(self, inventory, lab=None):
        self.inventory, self.lab = inventory, lab
        groups = json.loads(self._ansible("ansible-inventory", "--list"))
        self.servers, self.agents, self.windows = (
            groups.get(name, {}).get("hosts", []) for name in ("servers", "agents", "windows")
        )
        self.product = self.run(self.servers[0], "command -v rke2 >/dev/null && echo rke2 || echo k3s").strip()
        self.config = f"/etc/rancher/{self.product}/config.yaml"
        found = self.run(self.servers[0], f"grep -hs '^data-dir:' {self.config} {self.config}.d/*.y*ml; true").split()
        self.data_dir = found[-1].strip("'\"") if found else f"/var/lib/rancher/{self.product}"
        self.server_dir = f"{self.data_dir}/server"
        # The host whose API server is asked.
        self.plane = self.servers[0 if self.product == "rke2" else -1]

    def _ansible(self, program, *words, check=True):
        return run(Path(sys.executable).with_name(program), "-i", self.inventory, *words, check=check)

    def run(self, host, script, check=True):
        """As root. Returns the standard output."""
        script = f"export {_PATH}; {script}"
        if self.lab:
            return self.lab.run(host, script, check=check)
        # Encoded, or Ansible would read the script as a template.
        command = f'sh -c "$(echo {base64.b64encode(script.encode()).decode()} | base64 -d)"'
        with tempfile.TemporaryDirectory() as folder:
            words = ("--become", "-m", "shell", "-a", json.dumps({"cmd": command}), "--tree", folder, host)
            self._ansible("ansible", *words, check=False)
            result = json.loads(Path(folder, host).read_text())
        if "rc" not in result or (check and result["rc"]):
            raise LabError(f"{host}: {result.get('stderr') or result.get('msg')}")
        return result["stdout"]

    def on(self, hosts, script, check=True):
        return each(lambda host: self.run(host, script, check), hosts)

    def kubectl(self, *words, host=None):
        program = f"{self.data_dir}/bin/kubectl" if self.product == "rke2" else "k3s kubectl"
        options = f"--kubeconfig={self.server_dir}/cred/admin.kubeconfig --request-timeout=10s"
        return self.run(host or self.plane, f"{program} {options} {shlex.join(words)}")

    def unit(self, host):
        return f"{self.product}-{'server' if host in self.servers else 'agent'}".replace("k3s-server", "k3s")

    def systemctl(self, verb, *hosts):
        each(
            lambda host: self.run(host, f"timeout {120 if self.lab else 500} systemctl {verb} {self.unit(host)}"), hosts
        )

    def kill_all(self, *hosts):
        self.on(hosts, f"{self.product.upper()}_DATA_DIR={self.data_dir} {self.product}-killall.sh >/dev/null 2>&1")

    def configure(self, hosts, **settings):
        """Through one drop-in, which each call replaces. With no settings, it is removed."""
        path = f"{self.config}.d/90-scenario.yaml"
        text = json.dumps({name.replace("_", "-"): value for name, value in settings.items()})
        self.on(hosts, f"mkdir -p {self.config}.d; echo {shlex.quote(text)} >{path}" if settings else f"rm -f {path}")

    def write(self, value):
        self.kubectl("delete", "secret,configmap", "scenario", "--ignore-not-found")
        self.kubectl("create", "configmap", "scenario", f"--from-literal=value={value}")
        self.kubectl("create", "secret", "generic", "scenario", f"--from-literal=value={value}")

    def read(self, host=None):
        """The ConfigMap comes from the watch cache, which is what goes stale. The Secret must decrypt."""
        path = "/api/v1/namespaces/default/configmaps?resourceVersion=0"
        items = json.loads(self.kubectl("get", "--raw", path, host=host))["items"]
        (value,) = [item["data"]["value"] for item in items if item["metadata"]["name"] == "scenario"]
        secret = self.kubectl("get", "secret", "scenario", "-o", "jsonpath={.data.value}", host=host)
        assert base64.b64decode(secret).decode() == value
        return value

    def save_by_hand(self, host, flags=""):
        """Returns the snapshot's name."""
        output = self.run(host, f"{self.product} etcd-snapshot save {flags} 2>&1")
        return re.search(r"Snapshot (\S+) saved", output)[1]

    def reset_by_hand(self, host, path):
        """Returns what it printed."""
        command = f"{self.product} server --cluster-reset --cluster-reset-restore-path={path}"
        return self.run(host, f"timeout 500 {command} 2>&1", check=False)

    def node_name(self, host):
        return self.run(host, "hostname").strip().lower()

    def nodes(self):
        return sorted(self.kubectl("get", "nodes", "-o", "jsonpath={.items[*].metadata.name}").split())

    def heartbeats(self):
        listing = json.loads(self.kubectl("get", "leases", "-n", "kube-node-lease", "-o", "json"))["items"]
        return {item["metadata"]["name"]: item["spec"]["renewTime"] for item in listing}

    def await_heartbeats(self, *nodes):
        before = wait_for("the API", self.heartbeats, 300)
        wait_for(f"{nodes} to report", lambda: not {(n, before.get(n)) for n in nodes} & self._beats(nodes), 300, 1)

    def _beats(self, nodes):
        now = self.heartbeats()
        return {(node, now.get(node)) for node in nodes}

    def members(self, host):
        """Each member's Node, as the supervisor lists them for its own host."""
        port = 9345 if self.product == "rke2" else 6443
        listed = json.loads(self.run(host, f"curl -sk --noproxy '*' https://127.0.0.1:{port}/db/info"))["members"]
        return sorted(member["name"].rpartition("-")[0] for member in listed)

    def etcd_pids(self, host):
        return self.run(host, "pgrep -x etcd", check=False).split()

    def temporary_files(self, hosts):
        return "".join(self.on(hosts, "find /etc/systemd/system -name '*lifeboat*'")).split()
