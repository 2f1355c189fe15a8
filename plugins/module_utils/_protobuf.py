"""The protobuf wire format, as far as etcd and Kubernetes use it."""

from __future__ import annotations

from collections.abc import Iterator

_VARINT, _FIXED64, _BYTES, _FIXED32 = 0, 1, 2, 5
_FIXED_SIZES = {_FIXED64: 8, _FIXED32: 4}


class ProtobufError(ValueError):
    """The bytes are not a protobuf message."""


def read_varint(data: bytes, position: int) -> tuple[int, int]:
    """Return the number at position, and the position after it."""
    value = 0
    for shift in range(0, 70, 7):
        if position >= len(data):
            break
        byte = data[position]
        position += 1
        value |= (byte & 0x7F) << shift
        if byte < 0x80:
            return value, position
    raise ProtobufError("unfinished number")


def _fields(data: bytes) -> Iterator[tuple[int, int | bytes]]:
    position = 0
    while position < len(data):
        tag, position = read_varint(data, position)
        wire_type = tag & 7
        if wire_type == _VARINT:
            number, position = read_varint(data, position)
            yield tag >> 3, number
            continue
        if wire_type == _BYTES:
            size, position = read_varint(data, position)
        elif wire_type in _FIXED_SIZES:
            size = _FIXED_SIZES[wire_type]
        else:
            raise ProtobufError(f"unknown wire type {wire_type}")
        if position + size > len(data):
            raise ProtobufError("field runs past the end")
        yield tag >> 3, data[position : position + size]
        position += size


class Message:
    """A decoded message, read by field number. An absent field has its type's zero value."""

    def __init__(self, data: bytes) -> None:
        self._numbers: dict[int, int] = {}
        self._blobs: dict[int, list[bytes]] = {}
        for field, value in _fields(data):
            if isinstance(value, int):
                self._numbers[field] = value
            else:
                self._blobs.setdefault(field, []).append(value)

    def number(self, field: int) -> int:
        return self._numbers.get(field, 0)

    def blob(self, field: int) -> bytes:
        return self._blobs.get(field, [b""])[-1]

    def text(self, field: int) -> str:
        return self.blob(field).decode(errors="replace")

    def texts(self, field: int) -> list[str]:
        return [blob.decode(errors="replace") for blob in self._blobs.get(field, [])]

    def message(self, field: int) -> Message:
        return Message(self.blob(field))

    def messages(self, field: int) -> list[Message]:
        return [Message(blob) for blob in self._blobs.get(field, [])]


def _varint(value: int) -> bytes:
    encoded = bytearray()
    while value >= 0x80:
        encoded.append(value & 0x7F | 0x80)
        value >>= 7
    encoded.append(value)
    return bytes(encoded)


def encode(fields: dict[int, int | bytes]) -> bytes:
    return b"".join(
        _varint(field << 3 | _VARINT) + _varint(value)
        if isinstance(value, int)
        else _varint(field << 3 | _BYTES) + _varint(len(value)) + value
        for field, value in fields.items()
    )
