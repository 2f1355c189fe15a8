from __future__ import annotations

import random
from contextlib import suppress

import pytest
from ansible_collections.lifeboat.kube.plugins.module_utils._protobuf import Message, ProtobufError, encode, read_varint


def test_known_encodings():
    assert encode({1: 150, 2: b"testing"}) == b"\x08\x96\x01\x12\x07testing"
    assert read_varint(b"\0" + b"\xff" * 9 + b"\x01", 1) == (2**64 - 1, 11)


@pytest.mark.parametrize("seed", range(5))
def test_round_trip(seed):
    rng = random.Random(seed)
    for _ in range(200):
        fields = {
            field: rng.choice([rng.getrandbits(rng.randint(1, 64)), rng.randbytes(rng.choice([0, 1, 127, 128, 20000]))])
            for field in rng.sample(range(1, 3000), rng.randrange(8))
        }
        message = Message(encode({1: encode(fields)})).message(1)
        for field, value in fields.items():
            assert (message.number(field) if isinstance(value, int) else message.blob(field)) == value


def test_absent_fields_are_zero():
    message = Message(b"")
    assert (message.number(1), message.blob(1), message.text(1)) == (0, b"", "")
    assert (message.texts(1), message.messages(1), message.message(1).number(1)) == ([], [], 0)


def test_repeated_fields_keep_their_order_and_the_last_one_wins():
    message = Message(encode({1: b"a", 2: 1}) + encode({1: b"\xff", 2: 2}))
    assert (message.texts(1), message.blob(1), message.number(2)) == (["a", "\ufffd"], b"\xff", 2)


def test_fixed_width_fields_are_stepped_over():
    assert Message(b"\x09" + bytes(8) + b"\x15" + bytes(4) + encode({3: 7})).number(3) == 7


@pytest.mark.parametrize("data", [b"\x08", b"\x08\x80", b"\x08" + b"\x80" * 11, b"\x0a\x05abc", b"\x0b", b"\x09\0"])
def test_malformed_messages(data):
    with pytest.raises(ProtobufError):
        Message(data)


def test_noise_raises_nothing_else():
    rng = random.Random(0)
    for _ in range(5000):
        with suppress(ProtobufError):
            Message(rng.randbytes(rng.randrange(12))).messages(1)
