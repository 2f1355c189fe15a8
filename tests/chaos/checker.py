"""Watches one run from outside, with etcd's own clients. It imports nothing of the collection and reads no report."""

import base64
import hashlib
import json
import subprocess
import sys
import tempfile
import uuid
from pathlib import Path

from tests.chaos import rules
from tests.chaos.cases import SERVERS
from tests.lab import tools
from tests.lab.commands import each, run, wait_for
from tests.lab.errors import LabError

SOURCE = "/srv/chaos.db"
_MARKER, _WRITES = "/chaos/marker", "/chaos-writes/"
# What a running cluster rewrites by itself, and the canary that a restore writes.
_VOLATILE = (
    *(
        f"/registry/{kind}/"
        for kind in (
            *("leases", "masterleases", "peerserverleases", "events", "minions", "csinodes", "pods"),
            *("services/endpoints", "endpointslices", "certificatesigningrequests", "daemonsets"),
            *("deployments", "replicasets"),
        )
    ),
    # After a reset, RKE2 deletes that server's node password and registers it again.
    *(f"/registry/secrets/kube-system/{server}.node-password." for server in SERVERS["rke2"]),
    *("compact_rev_key", "rke2/apiaddresses", "/lifeboat/canary/", _WRITES),
)


def _decode(listing):
    pairs = json.loads(listing).get("kvs", [])
    return {base64.b64decode(pair["key"]).decode(errors="replace"): pair.get("value", "") for pair in pairs}


def _lasting(data):
    return {key: value for key, value in data.items() if not key.startswith(_VOLATILE)}


class Checker:
    def __init__(self, lab, servers, folder):
        self.lab, self.servers, self._folder = lab, list(servers), folder
        self._name = uuid.uuid4().hex[:8]
        self._expected = {}

    def prepare(self, holder):
        """Take a snapshot onto `holder`, then change, delete and add keys."""
        self.lab.etcdctl(holder, "del", "/chaos", "--prefix")
        self._fill("snapshot", range(100))
        self.snapshot = self._folder / "chaos.db"
        self.lab.etcdctl(holder, "snapshot", "save", self.snapshot)
        self._expected["snapshot"] = _lasting(self._dump(holder))
        self.lab.run(holder, f"cat >{SOURCE}", input=self.snapshot.read_bytes())
        self._holder = holder
        self.lab.etcdctl(holder, "del", "/chaos/data/0", "--prefix")
        self._fill("before", range(50, 150))
        self._expected["before"] = _lasting(self._dump(holder))
        self._old_asides = self._asides()

    def _fill(self, state, numbers):
        value = f"{state}-{self._name}"
        puts = [f"put /chaos/data/{number:03} {value}" for number in numbers]
        self.lab.etcdctl(self.servers[0], "txn", input="\n".join(["", *puts, f"put {_MARKER} {value}", "", "", ""]))

    def __enter__(self):
        members = [f"{host}={self.lab.addresses[host]}" for host in self.servers]
        script = Path(__file__).with_name("watcher.py")
        self._log = self._folder / "watcher.jsonl"
        with self._log.open("w") as log:
            self._watcher = subprocess.Popen(
                [
                    *self.lab.in_network(),
                    sys.executable,
                    script,
                    self.lab.credentials,
                    f"before-{self._name}",
                    *members,
                ],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=subprocess.DEVNULL,
            )
        wait_for("the first acknowledged write", lambda: self._events("acknowledged"), 30)
        return self

    def __exit__(self, *_):
        self._watcher.communicate(timeout=30)

    def _events(self, field):
        lines = self._log.read_text().split("\n")[:-1]
        return [event for event in map(json.loads, lines) if field in event]

    def _dump(self, host):
        return _decode(self.lab.etcdctl(host, "get", "", "--prefix", "--write-out=json", "--command-timeout=10s"))

    def history(self):
        """The violations at any time so far."""
        answers = self._events("serves")
        blind = [] if self._watcher.poll() is None else ["the watcher has died"]
        return [*blind, *rules.two_clusters(answers), *rules.empty_cluster(answers)]

    def cluster(self, state, servers):
        """The violations, if these servers are to hold the data of `state`: "snapshot" or "before"."""
        acknowledged = [event["acknowledged"] for event in self._events("acknowledged")]

        def judge(host):
            try:
                data = wait_for(f"etcd on {host}", lambda: self._dump(host), 60)
                wait_for(f"the API on {host}", lambda: self.lab.kubectl("get", "namespace", "default", host=host), 90)
            except LabError as error:
                return [f"{host} does not serve: {error}"]
            found = rules.other_data(host, _lasting(data), self._expected[state])
            if state == "before":
                return found + rules.lost_writes(host, data, acknowledged)
            return found + rules.other_data(host, {key: "" for key in data if key.startswith(_WRITES)}, {})

        return [violation for found in each(judge, servers) for violation in found]

    def source(self):
        kept = self.lab.disk(self._holder) / SOURCE.lstrip("/")
        is_same = kept.exists() and len({hashlib.sha256(f.read_bytes()).digest() for f in (kept, self.snapshot)}) == 1
        return [] if is_same else [f"{SOURCE} on {self._holder} has changed"]

    def set_aside(self, servers):
        """After a restore, etcd must start from what each server has set aside, and find the data from before."""
        new = self._asides() - self._old_asides

        def judge(host):
            verdicts = [
                rules.other_data(str(folder), _lasting(_read_offline(folder)), self._expected["before"])
                for folder in new
                if self.lab.disk(host) in folder.parents
            ]
            return min(verdicts, key=len, default=[f"{host} has nothing set aside"])

        return [violation for found in each(judge, servers) for violation in found]

    def _asides(self):
        patterns = ("var/lib/etcd/lifeboat/*/aside/member", "srv/rke2/server/db/lifeboat/*/aside/etcd/member")
        return {folder for host in self.servers for each in patterns for folder in self.lab.disk(host).glob(each)}


def _read_offline(member):
    programs = tools.etcd_bin("3.5")
    with tempfile.TemporaryDirectory() as copy:
        run("cp", "--archive", "--sparse=always", member, copy)
        # In a network of its own, as it would call the members that it remembers.
        script = (
            f"ip link set lo up; {programs}/etcd --data-dir={copy} --force-new-cluster 2>/dev/null &"
            f"{programs}/etcdctl --dial-timeout=30s --command-timeout=30s get '' --prefix -w json;"
            "kill -9 $!"
        )
        return _decode(run("unshare", "--net", "sh", "-c", script) or "{}")
