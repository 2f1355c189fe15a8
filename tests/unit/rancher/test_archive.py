import gzip
import hashlib
import json
import os
import random
import tarfile
import tracemalloc
from pathlib import Path

import pytest
from ansible_collections.lifeboat.kube.plugins.module_utils._errors import LifeboatError
from ansible_collections.lifeboat.kube.plugins.modules.rancher_backup_info import ARGUMENT_SPEC
from ansible_collections.lifeboat.kube.plugins.plugin_utils._rancher.archive import filenames, members, reader, sources

from tests.unit.rancher.archives import (
    CRD,
    FILENAME,
    MACHINE,
    SECRET,
    UID,
    VERSION,
    complete,
    configuration,
    crd,
    item,
    pack,
    sealed,
    tar,
)

FIXTURES = Path(os.environ.get("LIFEBOAT_PUBLIC_FIXTURES", ""))
public = pytest.mark.skipif(Path() == FIXTURES, reason="LIFEBOAT_PUBLIC_FIXTURES is not set")


@pytest.fixture
def read(tmp_path):
    def read(content, key=None, limit=1 << 30):
        path = tmp_path / FILENAME
        path.write_bytes(content if isinstance(content, bytes) else pack(content))
        archive = reader.read(str(path), encryption_config=key, max_unpacked_size=limit)
        assert "hunter2" not in json.dumps([archive.info, archive.findings])
        assert all(each["message"] and each["fix"] for each in archive.findings)
        return archive

    return read


def codes(archive, severity="blocker"):
    return [each["code"] for each in archive.findings if each["severity"] == severity]


def without(*prefixes):
    return {name: content for name, content in complete().items() if not name.startswith(prefixes)}


def test_a_complete_archive(read):
    data = pack({"secrets.#v1": (tarfile.DIRTYPE,), **complete()})
    archive = read(data)
    assert archive.findings == []
    assert archive.info == {
        "valid": True,
        "sha256": hashlib.sha256(data).hexdigest(),
        "size": len(data),
        "rancher_version": "v2.13.1",
        "server_url": "https://r.example",
        "cluster_uid": UID,
        "encrypted": False,
        "resources": {
            "clusters.provisioning.cattle.io": 1,
            "customresourcedefinitions.apiextensions.k8s.io": 1,
            "machines.cluster.x-k8s.io": 1,
            "secrets": 1,
            "settings.management.cattle.io": 2,
        },
        "crds": [{"name": "machines.cluster.x-k8s.io", "versions": ["v1beta1"]}],
        "missing": [],
    }
    assert archive.names["secrets"] == {("fleet-default", "token")}
    assert (archive.crds, archive.filters) == ([complete()[CRD]], complete()["filters/filters.json"])


@pytest.mark.parametrize("style", [tarfile.PAX_FORMAT, tarfile.GNU_FORMAT, tarfile.USTAR_FORMAT])
def test_long_names_in_each_tar_format(read, style):
    name = "system:é" + "x" * (80 if style == tarfile.USTAR_FORMAT else 240)
    roles = "clusterroles.rbac.authorization.k8s.io"
    archive = read(pack({f"{roles}#v1/{name}.json": item("rbac/v1", "ClusterRole", name), **complete()}, style))
    assert (archive.findings, archive.names[roles]) == ([], {("", name)})


@pytest.mark.parametrize(
    ("dropped", "missing"),
    [
        ("filters", "filters.json"),
        ("secrets", "secrets"),
        (VERSION, "settings"),
        ("machines", "machines"),
        ("clusters", "owners"),
    ],
)
def test_what_is_missing(read, dropped, missing):
    archive = read(without(dropped))
    assert (archive.info["valid"], archive.info["missing"]) == (True, [missing])
    assert codes(archive, "warning") == ["archive_incomplete"]


def test_what_an_orphan_owns_is_left_out_too_but_not_what_a_global_role_owns(read):
    content = without("clusters")
    content[SECRET] = item("v1", "Secret", "token", ("cluster.x-k8s.io/v1beta1", "Machine", "m1"))
    content["configmaps.#v1/a/b.json"] = item("v1", "ConfigMap", "b", ("management.cattle.io/v3", "GlobalRole", "x"))
    assert {name for _, _, name in read(content).orphans} == {"m1", "token"}


def test_a_path_with_filters_in_it_counts_as_absent_as_it_does_for_the_operator(read):
    archive = read({**complete(), "configmaps.#v1/a/log-filters-1.json": item("v1", "ConfigMap", "log-filters-1")})
    assert (archive.info["missing"], "configmaps" in archive.names) == (["skipped"], False)


@pytest.mark.parametrize(
    ("content", "code"),
    [
        (b"", "archive_corrupt"),
        (tar(complete()), "archive_corrupt"),
        (gzip.compress(b"text" * 999), "archive_corrupt"),
        (pack({}), "archive_corrupt"),
        (pack(complete()) + b"junk", "archive_corrupt"),
        (gzip.compress(tar(complete())[:2048]), "archive_corrupt"),
        (gzip.compress(tar(complete()).replace(b"secrets.#", b"secretz.#")), "archive_corrupt"),
        ({**complete(), SECRET: b""}, "archive_corrupt"),
        ({**complete(), SECRET: b'{"token": "hunter2'}, "archive_corrupt"),
        ({**complete(), SECRET: b"[" * 100_000}, "archive_corrupt"),
        ({**complete(), SECRET: "hunter2?"}, "archive_corrupt"),
        ({**complete(), CRD: crd()}, "archive_corrupt"),
        ({f"./{name}": content for name, content in complete().items()}, "archive_repacked"),
        ({f"backup/{name}": content for name, content in complete().items()}, "archive_repacked"),
        ({**complete(), SECRET: (tarfile.SYMTYPE,)}, "archive_repacked"),
        ({**complete(), SECRET: (tarfile.LNKTYPE,)}, "archive_repacked"),
        ({**complete(), "secrets.#v1/a/._b.json": b"\0\5"}, "archive_repacked"),
        ({**complete(), "secrets.#v1/../b.json": {}}, "archive_repacked"),
        ({**complete(), "README": b"hello"}, "archive_repacked"),
        (pack(complete()) * 2, "archive_repacked"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_damaged_and_repacked(read, content, code):
    archive = read(content)
    assert (archive.info["valid"], codes(archive), archive.names) == (False, [code], {})


def test_what_is_no_file(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for name in ("absent", "pipe", "."):
        assert codes(reader.read(str(tmp_path / name), max_unpacked_size=1000)) == ["archive_missing"]


def test_limits(read, monkeypatch):
    assert codes(read(complete(), limit=4000)) == codes(read(complete(), limit=100)) == ["archive_too_large"]
    header = tarfile.TarInfo(SECRET)
    header.size = members.MAX_MEMBER_SIZE + 1
    assert codes(read(gzip.compress(header.tobuf()))) == ["archive_too_large"]
    monkeypatch.setattr(members, "MAX_MEMBERS", 3)
    assert codes(read(complete())) == ["archive_too_large"]


def test_memory_does_not_grow_with_the_data(read):
    data = pack({f"secrets.#v1/a/s{n}.json": item("v1", "Secret", f"s{n}", data="x" * 200_000) for n in range(100)})
    tracemalloc.start()
    try:
        assert read(data).info["valid"]
        assert tracemalloc.get_traced_memory()[1] < 5 << 20
    finally:
        tracemalloc.stop()


def test_every_truncation_is_found(read):
    data = pack(complete())
    for length in [*range(0, len(data), 7), *range(len(data) - 10, len(data))]:
        assert codes(read(data[:length])) == ["archive_corrupt"], length


def test_a_flipped_bit_is_found_or_changes_nothing(read):
    data, chance = pack(complete()), random.Random(1)
    for _ in range(300):
        damaged = bytearray(data)
        damaged[chance.randrange(len(data))] ^= 1 << chance.randrange(8)
        archive = read(bytes(damaged))
        assert gzip.decompress(damaged) == tar(complete()) if archive.info["valid"] else codes(archive)


def test_no_shape_of_object_raises(read):
    chance = random.Random(2)

    def mangled(value):
        if chance.random() < 0.08:
            return chance.choice([None, 7, "x", [], {}, [1], [{}], {"a": None}, True])
        if isinstance(value, dict):
            return {name: mangled(each) for name, each in value.items() if chance.random() > 0.03}
        return [mangled(each) for each in value] if isinstance(value, list) else value

    for _ in range(300):
        archive = read({name: mangled(content) for name, content in complete().items()})
        assert archive.info["valid"] or codes(archive)


@pytest.mark.parametrize("provider", ["aesgcm", "aescbc", "secretbox"])
def test_encryption(read, provider):
    content = sealed(complete(), SECRET, provider=provider)
    opened = read(content, configuration(provider))
    assert (opened.findings, opened.info["encrypted"]) == ([], True)

    closed = read(content)
    assert (closed.info["valid"], closed.info["missing"], closed.hides_crds) == (True, ["encryption_config"], False)
    assert closed.info["resources"] == opened.info["resources"]

    for wrong in ({"key": bytes(32)}, {"name": "key2"}, {"resources": ["configmaps"]}):
        archive = read(content, configuration(provider, **wrong))
        assert (archive.info["valid"], codes(archive)) == (False, ["encryption_key_missing"])


def test_wildcards_hide_the_crds_and_the_version(read):
    content = sealed(complete(), SECRET, CRD, VERSION, MACHINE)
    closed = read(content)
    assert (closed.hides_crds, closed.info["rancher_version"]) == (True, None)
    assert closed.info["missing"] == ["encryption_config"]
    groups = ["*.", "*.apiextensions.k8s.io", "*.management.cattle.io", "machines.cluster.x-k8s.io"]
    for resources in (["*.*"], groups):
        opened = read(content, configuration(resources=resources))
        assert (opened.findings, opened.info["rancher_version"], len(opened.crds)) == ([], "v2.13.1", 1)


@pytest.mark.parametrize("text", ["hunter2: [", "hunter2", '{"resources": [{"providers": []}]}'])
def test_what_is_no_encryption_configuration(read, text):
    assert codes(read(complete(), text)) == ["config_invalid"]


def test_crds_that_the_v1_api_rejects(read):
    bare = [{"name": "v1", "served": True, "storage": True}]
    assert codes(read({**complete(), CRD: crd(versions=bare)})) == ["archive_crd_invalid"]
    repaired = read({**complete(), CRD: crd(versions=bare, preserveUnknownFields=True)})
    assert (codes(repaired), codes(repaired, "warning")) == ([], ["archive_crd_invalid"])
    old = read({**complete(), CRD: crd("apiextensions.k8s.io/v1beta1", version="v1")})
    assert (codes(old), old.crds[0]["spec"]["versions"]) == (["archive_crd_invalid"], bare)


def test_file_names():
    assert filenames.parse(f"a-b-{UID}-1970-01-01T00-00-00-05-00.tar.gz.enc") == ("a-b", UID, 5 * 3600)
    assert filenames.parse(f"a-{UID}-1970-13-01T00-00-00Z.tar.gz") is filenames.parse("backup.tar.gz") is None


def test_the_configuration_as_a_path_text_or_a_mapping(tmp_path):
    path, key = tmp_path / FILENAME, tmp_path / "key.yaml"
    path.write_bytes(pack(sealed(complete(), SECRET)))
    key.write_text(configuration())
    for given in (str(key), configuration(), json.loads(configuration())):
        assert sources.open_archive(str(path), None, given, None).findings == []
    with pytest.raises(LifeboatError) as raised:
        sources.open_archive(str(path), None, "hunter2", None)
    assert "hunter2" not in raised.value.message
    assert {name: ARGUMENT_SPEC[name] for name in sources.OPTIONS} == sources.OPTIONS


@public
def test_the_operator_s_own_archives():
    def read(name, key=None):
        path = FIXTURES / f"rancher-backup/{name}.tar.gz"
        return reader.read(str(path), encryption_config=key, max_unpacked_size=1 << 20)

    plain = read("deletion-grace-period-seconds")
    assert (plain.info["resources"], codes(plain)) == ({"namespaces": 1, "secrets": 1}, [])
    assert plain.info["missing"] == ["filters.json", "settings"]

    assert "archive_crd_invalid" in codes(read("preserve-unknown-fields"), "warning")

    # Its test suite's published key.
    opened = read("encrypted-resources", configuration("secretbox", b"abcdefghijklmnopqrstuvwxyz123456", ["*.*"]))
    assert (opened.info["valid"], opened.info["encrypted"], codes(opened)) == (True, True, [])
    assert "encryption_config" in read("encrypted-resources").info["missing"]
    assert not read("encrypted-resources", configuration("secretbox", resources=["*.*"])).info["valid"]
