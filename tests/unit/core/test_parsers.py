"""Seeded property tests of the parsers that we wrote."""

import contextlib
import os
import random
import shlex
import string
import subprocess

import hpack as oracle
import pytest
from ansible_collections.lifeboat.kube.plugins.module_utils._etcd import data_dir, hpack, index
from ansible_collections.lifeboat.kube.plugins.module_utils._host import environment
from ansible_collections.lifeboat.kube.plugins.module_utils._host.addresses import join_address, split_address
from ansible_collections.lifeboat.kube.plugins.module_utils._host.links import follow

PRINTABLE = string.ascii_letters + string.digits + string.punctuation + " "


@pytest.fixture(params=range(20))
def rng(request):
    return random.Random(request.param)


def text(rng, alphabet=PRINTABLE, longest=300):
    return "".join(rng.choices(alphabet, k=rng.randint(0, longest)))


def test_header_blocks_decode_as_the_hpack_library_encodes_them(rng):
    encoder = oracle.Encoder()
    encoder.header_table_size = 0
    headers = {":status": rng.choice(["200", "404", "415"]), "grpc-status": "14", "grpc-message": text(rng)}
    block = encoder.encode([("content-type", "application/grpc"), *headers.items()], huffman=rng.random() < 0.8)
    assert hpack.decode(block) == headers


def test_header_blocks_encode_as_the_hpack_library_decodes_them(rng):
    headers = {f"x-{number}": text(rng, longest=126) for number in range(4)}
    assert dict(oracle.Decoder().decode(hpack.encode(headers))) == headers


def test_random_bytes_give_a_result_or_a_value_error(rng, tmp_path):
    for _ in range(200):
        noise = rng.randbytes(rng.randint(0, 60))
        with contextlib.suppress(ValueError):
            assert isinstance(hpack.decode(noise), dict)
        with pytest.raises(ValueError, match="index"):
            index.unpack(index.pack({})[:25] + noise)
        (tmp_path / "0.wal").write_bytes(bytes([len(noise) // 2]) + bytes(7) + noise)
        assert set(data_dir.identity(str(tmp_path)) or {}) <= {"member_id", "cluster_id"}


def test_an_index_survives_packing(rng):
    content = {rng.randbytes(rng.randint(1, 80)): tuple(rng.getrandbits(63) for _ in range(3)) for _ in range(50)}
    assert index.unpack(index.pack(content)) == content


def test_an_environment_file_reads_as_the_shell_reads_it(rng):
    def quoted(value):
        escaped = "".join("\\" + each if each in '"\\`$' else each for each in value)
        bare = "".join(each if each.isalnum() else "\\" + each for each in value.strip())
        return rng.choice([f'"{escaped}"', bare, "'" + value.replace("'", "") + "'"])

    names = [f"ETCD_{number}" for number in range(8)]
    file = "".join(f"# {name}=no\n\n  {name}={quoted(text(rng, longest=30))}\n" for name in names)
    script = file + "printf '%s\\0' " + " ".join(f'"${name}"' for name in names)
    expected = subprocess.run(["sh", "-c", script], capture_output=True, text=True, check=True).stdout.split("\0")
    assert environment.parse_environment_file(file.replace("\n", rng.choice(["\n", "\r\n", "\r"]))) == dict(
        zip(names, expected)
    )


def test_flags_read_the_same_in_every_spelling(rng):
    flags = {f"flag-{number}": rng.choice(["true", "x" + text(rng, longest=20)]) for number in range(6)}
    argv = ["etcd", "--flag-0=overridden"]
    for name, value in flags.items():
        flag = rng.choice(["-", "--"]) + name
        argv += rng.choice([[f"{flag}={value}"], [flag] if value == "true" else [flag, value]])
    assert environment.parse_flags(argv) == flags
    assert environment.expand_command("etcd ${ARGS}", {"ARGS": shlex.join(argv[1:])}) == argv


def test_addresses_survive_joining_and_splitting(rng):
    host, port = rng.choice(["etcd.example", "192.0.2.1", "2001:db8::1"]), rng.choice([None, rng.randint(1, 65535)])
    assert split_address(rng.choice(["", "https://"]) + join_address(host, port)) == (host, port)


def test_links_are_followed_as_the_kernel_follows_them(rng, tmp_path):
    names = list("abcdef")
    for name in names:
        if rng.random() < 0.4:
            (tmp_path / name / "sub").mkdir(parents=True)
        else:
            target = rng.choice(names) + rng.choice(["", "/sub", "/sub/..", "/"])
            (tmp_path / name).symlink_to(rng.choice([target, f"{tmp_path}/{target}"]))
    for name in names:
        resolved, links = follow(str(tmp_path / name))
        if (tmp_path / name).is_dir():
            assert resolved == os.path.realpath(tmp_path / name)
        else:
            assert resolved is None or any(link["dangling"] for link in links)
