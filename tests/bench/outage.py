"""How long a three-server kubeadm cluster takes no write, under `restore` and under the manual procedure."""

import json
import subprocess
import sys
import time
from pathlib import Path

from tests.bench import figures
from tests.lab import tools
from tests.lab.commands import each, run, wait_for
from tests.support.hosts import SERVERS
from tests.support.runbooks import Operator

HERE = Path(__file__).parent
TARGET = 0.7


def outage(lab, folder, restore):
    """From the start of the first write that fails to the end of the first good one after the last failure."""
    log = folder / "writes.jsonl"
    command = [sys.executable, HERE / "api_writer.py", lab.credentials / "admin.conf", *map(lab.addresses.get, SERVERS)]

    def writes():
        return [json.loads(line) for line in log.read_text().split("\n")[:-1]]

    def settle():
        each(lambda host: wait_for(host, lambda: lab.kubectl("get", "--raw", "/readyz", host=host), 180, 1), SERVERS)
        wait_for("good writes", lambda: [is_good for _, is_good in writes()[-15:]] == [True] * 15, 180)

    with log.open("w") as output, subprocess.Popen([*lab.in_network(), *command], stdout=output) as writer:
        try:
            settle()
            began = time.time()
            restore()
            settle()
        finally:
            writer.kill()
    failed = [moment for moment, is_good in writes() if not is_good and moment > began]
    return next(moment for moment, _ in writes() if moment > failed[-1]) - failed[0]


def measure(lab, folder):
    snapshot = folder / "snapshot.db"
    lab.etcdctl(SERVERS[0], "snapshot", "save", snapshot)
    program = (tools.etcd_bin("3.5") / "etcdutl").read_bytes()
    each(lambda host: lab.run(host, "cat >/root/etcdutl; chmod +x /root/etcdutl", input=program), SERVERS)
    operator = Operator(lab.inventory, folder)
    servers = [f"{host}={lab.addresses[host]}" for host in SERVERS]

    def by_hand():
        run("bash", HERE / "manual_restore.sh", lab.ssh_command("w1")[2], snapshot, "w1", *servers)

    def ours():
        operator.apply("restore", snapshot=f"controller:{snapshot}").expect("restored")

    times = figures.alternate(
        lambda: outage(lab, folder, ours), lambda: outage(lab, folder, by_hand), figures.rounds(3)
    )
    figures.report("Outage against the manual procedure", *times, TARGET)
