"""Time preflight against one `ping` task. Beyond the lab's four hosts, the worker answers under further names."""

import json

from tests.bench import figures
from tests.support.runbooks import Operator

TARGET = 5
PING = [{"hosts": "all", "gather_facts": False, "tasks": [{"ansible.builtin.ping": None}]}]


def measure(lab, folder):
    (folder / "ping.yml").write_text(json.dumps(PING))
    for size in (5, 50):
        line = "worker{0} ansible_host={1} lifeboat_state_dir=/var/lib/lifeboat{0}"
        more = [line.format(number, lab.addresses["w1"]) for number in range(size - len(lab.addresses))]
        (folder / "hosts.ini").write_text("\n".join([lab.inventory.read_text(), "[workers]", *more, ""]))
        operator = Operator(folder / "hosts.ini", folder)

        def ping(operator=operator, size=size):
            pinged = operator.type(["ansible-playbook", "-i", "hosts.ini", "ping.yml"])
            assert (pinged.code, pinged.output.count("ok: [")) == (0, size), pinged.output

        def preflight(operator=operator):
            operator.run("preflight").expect("passed")

        ping()  # Opens the connections.
        times = figures.alternate(lambda: figures.timed(preflight), lambda: figures.timed(ping), figures.rounds(3))
        figures.report(f"Preflight on {size} hosts against ping", *times, TARGET)
