from __future__ import annotations

import errno
import gzip
import hashlib
import io
import os
import random
import shutil
import struct
import tracemalloc
import zipfile
from types import SimpleNamespace

import pytest
from ansible_collections.lifeboat.kube.plugins.module_utils._errors import LifeboatError
from ansible_collections.lifeboat.kube.plugins.module_utils._snapshot.archive import DEFAULT_MAX_UNPACKED_SIZE, unpack

from tests.unit.snapshot.builder import sound_snapshot
from tests.unit.snapshot.checks import codes, mutate

PLAIN = sound_snapshot()


def zipped(entries, method=zipfile.ZIP_DEFLATED, zip64=False):
    buffer = io.BytesIO()
    # With no way to seek, zipfile writes sizes after the data, as Go does.
    stream = SimpleNamespace(write=buffer.write, flush=buffer.flush)
    with zipfile.ZipFile(stream, "w") as archive:
        for name, data in entries.items():
            entry = zipfile.ZipInfo(name)
            entry.compress_type = method
            with archive.open(entry, "w", force_zip64=zip64) as output:
                output.write(data)
    return buffer.getvalue()


def gzipped(data):
    return gzip.compress(data, mtime=0)


FORMS = {
    "none": PLAIN,
    "zip k3s": zipped({"etcd-snapshot-server1-1767225600": PLAIN}),
    "zip rke1": zipped({"/backup/monday": PLAIN, "/etc/kubernetes/monday.rkestate": b"{}"}),
    "zip 64": zipped({"snapshot": PLAIN}, zip64=True),
    "zip stored": zipped({"../../snapshot": PLAIN}, zipfile.ZIP_STORED),
    "zip of a folder": zipped({"d/": b"", "__MACOSX/d/._db": b"junk", "d/db": PLAIN}),
    "gzip": gzipped(PLAIN),
    "gzip in parts": gzipped(PLAIN[:5000]) + gzipped(PLAIN[5000:]) + bytes(100_000),
}


@pytest.fixture
def unpack_bytes(tmp_path):
    """Unpack into the folder `out`, and return the error's code, if any."""
    (tmp_path / "out").mkdir()

    def attempt(data, limit=DEFAULT_MAX_UNPACKED_SIZE):
        (tmp_path / "snapshot").write_bytes(data)
        try:
            unpack(str(tmp_path / "snapshot"), str(tmp_path / "out/db"), limit)
        except LifeboatError as error:
            assert os.listdir(tmp_path / "out") == []
            return error.code
        return None

    return attempt


@pytest.mark.parametrize("form", FORMS)
def test_every_form_reads_alike(read, tmp_path, form):
    data, plain = FORMS[form], read(PLAIN)
    snapshot = read(data)
    on_disk = {"size": len(data), "sha256": hashlib.sha256(data).hexdigest(), "compression": form.split()[0]}
    assert codes(snapshot) == []
    assert (snapshot.info, snapshot.index) == ({**plain.info, **on_disk}, plain.index)
    assert os.listdir(tmp_path) == ["snapshot"]


def test_the_default_temporary_folder(read):
    assert codes(read(FORMS["gzip"], tmp_dir=None)) == []


@pytest.mark.parametrize("form", FORMS)
def test_unpack_writes_a_private_plain_copy(unpack_bytes, tmp_path, form):
    for leftover in ("db", "db.partial"):
        (tmp_path / "out" / leftover).write_bytes(b"from an earlier attempt")
    assert unpack_bytes(FORMS[form]) is None
    assert os.listdir(tmp_path / "out") == ["db"]
    assert (tmp_path / "out/db").read_bytes() == PLAIN
    assert (tmp_path / "out/db").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(("source", "destination"), [("db", "db"), ("link", "db"), ("db.partial", "db")])
def test_unpack_never_replaces_its_source(tmp_path, source, destination):
    for name in ("db", "db.partial"):
        (tmp_path / name).write_bytes(FORMS["gzip"])
    (tmp_path / "link").symlink_to("db")
    with pytest.raises(LifeboatError, match="would overwrite"):
        unpack(str(tmp_path / source), str(tmp_path / destination), 1 << 30)
    assert (tmp_path / source).read_bytes() == FORMS["gzip"]


@pytest.mark.parametrize("form", ["zip k3s", "gzip"])
def test_the_limit_is_exact(read, unpack_bytes, form):
    assert codes(read(FORMS[form], max_unpacked_size=len(PLAIN))) == []
    assert codes(read(FORMS[form], max_unpacked_size=len(PLAIN) - 1)) == ["snapshot_too_large"]
    assert unpack_bytes(FORMS[form], len(PLAIN) - 1) == "snapshot_too_large"


def test_a_plain_file_has_no_limit(read, unpack_bytes):
    assert codes(read(PLAIN, max_unpacked_size=1)) == []
    assert unpack_bytes(PLAIN, 1) is None


def test_bombs_never_reach_the_disk(read, monkeypatch):
    lying = bytearray(zipped({"db": bytes(20 << 20)}))
    struct.pack_into("<I", lying, lying.rindex(b"PK\1\2") + 24, 1000)
    written = []
    monkeypatch.setattr(os, "write", lambda _, data: written.append(len(data)) or len(data))
    assert codes(read(gzipped(bytes(1 << 20)) * 20_000, max_unpacked_size=8 << 20)) == ["snapshot_too_large"]
    assert codes(read(lying, max_unpacked_size=8 << 20)) == ["snapshot_corrupt"]
    assert sum(written) <= 1000


@pytest.mark.parametrize("pack", [gzipped, lambda data: zipped({"db": data}), bytes])
def test_unpacking_takes_bounded_memory(unpack_bytes, tmp_path, pack):
    data = pack(bytes(40 << 20))
    tracemalloc.start()
    try:
        assert unpack_bytes(data) is None
        assert tracemalloc.get_traced_memory()[1] < 8 << 20
    finally:
        tracemalloc.stop()
    assert (tmp_path / "out/db").stat().st_size == 40 << 20


@pytest.mark.parametrize("form", ["zip k3s", "gzip"])
def test_too_little_space(read, unpack_bytes, monkeypatch, form):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=len(PLAIN)))
    assert codes(read(FORMS[form])) == ["disk_space"]
    assert unpack_bytes(FORMS[form]) == unpack_bytes(PLAIN) == "disk_space"


@pytest.mark.parametrize("call", ["write", "fsync"])
def test_a_disk_that_fills_up_meanwhile(unpack_bytes, monkeypatch, call):
    def full(*args):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, call, full)
    assert unpack_bytes(FORMS["zip k3s"]) == "disk_space"


def test_a_missing_temporary_folder_is_named(read, tmp_path):
    snapshot = read(FORMS["gzip"], tmp_dir=str(tmp_path / "absent"))
    assert codes(snapshot) == ["snapshot_unreadable"]
    assert "absent" in snapshot.findings[0]["message"]


def _with_password():
    data = bytearray(FORMS["zip k3s"])
    data[data.rindex(b"PK\1\2") + 8] |= 1
    return data


UNUSABLE = {
    "0 databases": zipped({}),
    "2 databases": zipped({"a": PLAIN, "b": PLAIN}),
    "too many entries": zipped({str(number): b"" for number in range(100)}),
    "far too many entries": zipped({f"{number:060000}.rkestate": b"" for number in range(40)}),
    "other than Deflate": zipped({"db": PLAIN}, zipfile.ZIP_BZIP2),
    "password": _with_password(),
    "zip is damaged or cut short": FORMS["zip k3s"][:-30],
    "gzip data is cut short": FORMS["gzip"][:-3],
    "gzip data is damaged": FORMS["gzip"] + b"rubbish",
}


@pytest.mark.parametrize("reason", UNUSABLE)
def test_unusable_archives(read, unpack_bytes, reason):
    snapshot = read(UNUSABLE[reason])
    assert codes(snapshot) == [unpack_bytes(UNUSABLE[reason])] == ["snapshot_corrupt"]
    assert reason in snapshot.findings[0]["message"]
    assert snapshot.info["sha256"] == hashlib.sha256(UNUSABLE[reason]).hexdigest()


def test_the_snapshot_inside_is_checked(read):
    assert codes(read(zipped({"db": PLAIN[:-1] + b"!"}))) == ["snapshot_corrupt"]
    assert codes(read(gzipped(FORMS["gzip"]))) == ["snapshot_corrupt"]


@pytest.mark.parametrize("form", ["zip rke1", "zip 64", "zip of a folder", "gzip"])
def test_mutations_give_a_finding_or_the_same_content(read, form):
    rng, data, index = random.Random(form), FORMS[form], read(PLAIN).index
    for _ in range(300):
        # Half of the time only the end, where a zip has its directory.
        split = rng.choice([0, len(data) - 200])
        snapshot = read(data[:split] + mutate(rng, data[split:], 64), max_unpacked_size=1 << 20)
        assert codes(snapshot) in ([], ["snapshot_corrupt"], ["snapshot_too_large"])
        assert snapshot.findings or snapshot.index == index
