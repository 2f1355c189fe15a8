"""The reader against real etcd, with etcdctl as the oracle."""

from __future__ import annotations

import base64
import json
import random
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import pytest
from ansible_collections.lifeboat.kube.plugins.module_utils._snapshot.reader import read_member, read_snapshot

from tests.integration.snapshot.gateway import Gateway, delete, plain_etcd, put
from tests.lab import ports, tools
from tests.lab.commands import run, wait_for
from tests.unit.snapshot.builder import with_trailer
from tests.unit.snapshot.checks import codes, mutate


@pytest.fixture(params=tools.ETCD_VERSIONS)
def version(request):
    return request.param


@pytest.fixture
def start(tmp_path, version):
    with ExitStack() as stack:

        def start_etcd(**settings):
            etcd = stack.enter_context(tools.require(plain_etcd, tmp_path / "etcd", version, **settings))
            return etcd, stack.enter_context(closing(Gateway(etcd)))

        yield start_etcd


def save(etcd):
    path = etcd.root / "snapshot.db"
    etcd.etcdctl("snapshot", "save", path)
    snapshot = read_snapshot(str(path))
    assert codes(snapshot) == [], snapshot.findings
    return snapshot


def listing(etcd, revision=0):
    """The revision and the index, according to etcdctl."""
    answer = json.loads(etcd.etcdctl("get", "", "--from-key", "--keys-only", f"--rev={revision}", "-w", "json"))
    index = {
        base64.b64decode(item["key"]): (item["create_revision"], item["mod_revision"], item["version"])
        for item in answer.get("kvs", [])
    }
    return answer["header"]["revision"], index


def member_list(etcd, version):
    rows = [line.split(", ") for line in etcd.etcdctl("member", "list").splitlines()]
    members = [
        {"id": id_, "name": name, "peer_urls": [peer], "client_urls": client.split(), "is_learner": learner == "true"}
        for id_, _, name, peer, client, learner in rows
    ]
    if version == "3.5":
        # This release writes a member's record once, before the member has published its client URLs.
        members = [{**member, "client_urls": []} for member in members]
    return sorted(members, key=lambda member: member["name"])


def restore(etcd, version, path, *options):
    host = etcd.members[0]
    host.systemctl("stop", "etcd")
    host.data_dir.rename(host.root / "old-data")
    run(
        tools.etcd_bin(version) / ("etcdctl" if version == "3.4" else "etcdutl"),
        *("snapshot", "restore", path, "--data-dir", host.data_dir, "--name", host.name, *options),
        *("--initial-cluster", f"{host.name}={host.peer_url}", "--initial-advertise-peer-urls", host.peer_url),
    )
    host.systemctl("start", "etcd")
    etcd.wait_healthy()


def random_writes(rng, gateway, count):
    """Return the revision after count random transactions."""

    def key(number):
        return b"/%03d/" % number + [b"", b"\0\xff\n", b"long" * 40, b"k" * 17000][number % 4 if number % 10 < 2 else 0]

    def value():
        size = rng.choices([0, 1, 127, 900, 4096, 40_000, 700_000], [5, 10, 20, 40, 20, 4, 0.3])[0]
        return rng.choice([b"", b"", b"k8s:enc:aescbc:v1:key1:"]) + rng.randbytes(rng.randint(size // 2, size))

    lease = int(gateway.call("lease/grant", TTL=3600)["ID"])
    for _ in range(count):
        numbers = rng.sample(range(300), rng.choice([1, 1, 1, 2, 12]))
        if rng.random() < 0.03:
            operations = [delete(key(numbers[0]), key(numbers[0] + 30))]
        else:
            operations = [
                delete(key(number)) if rng.random() < 0.2 else put(key(number), value(), rng.choice([0, 0, lease]))
                for number in numbers
            ]
        revision = gateway.commit(*operations)
    if rng.random() < 0.3:
        revision = int(gateway.call("lease/revoke", ID=lease)["header"]["revision"])
    return revision


@pytest.mark.parametrize("seed", range(3))
def test_random_histories(start, seed):
    etcd, gateway = start()
    rng, compacted = random.Random(seed), 0
    for _ in range(6):
        revision = random_writes(rng, gateway, 80)
        if rng.random() < 0.6:
            compacted = rng.choice([revision, rng.randint(compacted + 1, revision)])
            gateway.compact(compacted)
        if rng.random() < 0.3:
            etcd.etcdctl("defrag")
        snapshot = save(etcd)
        assert (snapshot.info["revision"], snapshot.index) == listing(etcd)
        values = [item.get("value", "") for item in json.loads(etcd.etcdctl("get", "/", "--prefix", "-w=json"))["kvs"]]
        encrypted = [value for value in map(base64.b64decode, values) if value.startswith(b"k8s:enc:")]
        assert snapshot.info["encryption"] == [{"provider": "aescbc", "key_name": "key1", "count": len(encrypted)}]
        assert snapshot.samples[0][1] in encrypted
        assert len(snapshot.samples[0][1]) == min(map(len, encrypted))


def test_snapshots_and_member_reads_under_writes(start, version):
    etcd, gateway = start(backend_batch_interval="20ms")
    database, stop = str(etcd.members[0].data_dir / "member/snap/db"), threading.Event()
    rng = random.Random(0)
    # So that there are free pages for the writes to reuse.
    gateway.compact(random_writes(rng, gateway, 300))
    members, seen = member_list(etcd, version), 0

    def write():
        while not stop.is_set():
            random_writes(rng, gateway, 10)

    with ThreadPoolExecutor() as pool:
        writer = pool.submit(write)
        try:
            for _ in range(5):
                snapshot = save(etcd)
                assert snapshot.index == listing(etcd, snapshot.info["revision"])[1]
                for _ in range(20):
                    member = read_member(database)
                    assert member["revision"] >= max(seen, snapshot.info["revision"])
                    assert member["members"] == members
                    seen = member["revision"]
        finally:
            stop.set()
        writer.result()


def test_an_empty_etcd_and_its_stopped_member(start, version):
    etcd, gateway = start()
    wait_for("a cluster version", lambda: save(etcd).info["etcd_version"] == f"{version}.0", 30)
    snapshot = save(etcd)
    assert (snapshot.info["revision"], snapshot.index, snapshot.last_key_revision) == (1, {}, 0)

    revision = random_writes(random.Random(0), gateway, 50)
    index = listing(etcd)[1]
    applied = json.loads(etcd.etcdctl("endpoint", "status", "-w", "json"))[0]["Status"]["raftAppliedIndex"]
    etcd.members[0].systemctl("stop", "etcd")
    path = etcd.members[0].data_dir / "member/snap/db"
    member, copy = read_member(str(path)), read_snapshot(str(path))
    assert (member["revision"], member["size"]) == (revision, path.stat().st_size)
    # etcd 3.4 does not record an entry that writes nothing.
    assert applied - 5 <= member["consistent_index"] <= applied
    assert (codes(copy), copy.index) == (["snapshot_no_checksum"], index)


def test_revision_and_members_after_a_restore(start, version):
    etcd, gateway = start()
    gateway.commit(put(b"kept", b"1"), put(b"gone", b"1"))
    gateway.commit(put(b"also gone", b"1"))
    gateway.compact(gateway.commit(delete(b"a", b"h")))
    snapshot = save(etcd)
    restore(etcd, version, snapshot.info["path"], "--initial-cluster-token=another")
    assert (snapshot.info["revision"], snapshot.index) == listing(etcd) == (4, {b"kept": (2, 2, 1)})
    # etcd 3.4 keeps the records of the members from before the restore, and nothing tells them apart.
    expected = member_list(etcd, version) + (snapshot.info["members"] if version == "3.4" else [])
    assert save(etcd).info["members"] == sorted(expected, key=lambda member: member["id"])


@pytest.mark.parametrize("version", ["3.5"])
def test_a_bumped_restore(start, version):
    etcd, gateway = start()
    gateway.compact(random_writes(random.Random(0), gateway, 30))
    before = save(etcd)
    restore(etcd, version, before.info["path"], "--bump-revision=1000000", "--mark-compacted")
    after = save(etcd)
    assert after.last_key_revision == before.last_key_revision + 1_000_000
    assert (after.info["revision"], after.index) == listing(etcd) == (after.last_key_revision, before.index)
    assert read_member(str(etcd.members[0].data_dir / "member/snap/db"))["revision"] == after.last_key_revision


def test_members_and_alarms(start, version):
    etcd, gateway = start(quota_backend_bytes=1 << 20)
    with ExitStack() as stack:
        etcd.etcdctl("member", "add", "new", "--learner", f"--peer-urls=http://127.0.0.1:{ports.reserve(stack)}")
        with pytest.raises(RuntimeError, match="space exceeded"):
            for _ in range(100):
                gateway.commit(put(b"filler", bytes(400_000)))
        wait_for("the alarm", lambda: etcd.etcdctl("alarm", "list").strip(), 30)
        info, members = save(etcd).info, member_list(etcd, version)
    assert info["members"] == members
    assert [member["is_learner"] for member in members] == [True, False]
    assert info["alarms"] == [{"member": members[1]["id"], "alarm": "NOSPACE"}]
    assert read_member(str(etcd.members[0].data_dir / "member/snap/db"))["alarms"] == info["alarms"]


def test_a_promoted_learner_is_a_voter(start):
    # The check refuses to change a cluster in its first five seconds.
    etcd, _ = start(members=2, strict_reconfig_check=False)
    first, second = etcd.members

    def change(*args):
        return wait_for("etcd to accept the change", lambda: etcd.etcdctl("member", *args, host=first.name), 60)

    def second_member():
        return next(member for member in save(etcd).info["members"] if member["peer_urls"] == [second.peer_url])

    change("remove", second_member()["id"])
    second.systemctl("stop", "etcd")
    second.data_dir.rename(second.root / "old-data")
    change("add", second.name, "--learner", f"--peer-urls={second.peer_url}")
    assert second_member()["is_learner"]
    settings = second.root / "etc/etcd.env"
    settings.write_text(settings.read_text().replace("CLUSTER_STATE=new", "CLUSTER_STATE=existing"))
    second.systemctl("start", "etcd")
    change("promote", second_member()["id"])
    assert not second_member()["is_learner"]


def test_mutations_give_a_finding_or_a_sound_result(start, tmp_path):
    etcd, gateway = start()
    rng = random.Random(0)
    for number in range(150):
        gateway.commit(put(b"/registry/minions/%d" % (number % 20), rng.randbytes(rng.choice([20, 300, 6000]))))
    save(etcd)
    data, path, outcomes = (etcd.root / "snapshot.db").read_bytes(), tmp_path / "damaged", set()
    for _ in range(250):
        body = mutate(rng, data[:-32])
        path.write_bytes(body + data[-32:])
        assert codes(read_snapshot(str(path))) == ([] if body == data[:-32] else ["snapshot_corrupt"])
        path.write_bytes(with_trailer(body))
        outcomes.add(tuple(codes(read_snapshot(str(path)))))
    assert outcomes == {(), ("snapshot_corrupt",)}
