"""HTTP/2 header blocks (RFC 7541), for a connection whose dynamic table is switched off."""

from __future__ import annotations

from .._protobuf import read_varint

# The Huffman code is canonical, so the symbols of each length define it. gRPC's headers are printable ASCII.
_SYMBOLS_BY_LENGTH = {
    5: "012aceiost",
    6: " %-./3456789=A_bdfghlmnpru",
    7: ":BCDEFGHIJKLMNOPQRSTUVWYjkqvwxyz",
    8: "&*,;XZ",
    10: '!"()?',
    11: "'+|",
    12: "#>",
    13: "\0$@[]~",
    14: "^}",
    15: "<`{",
    19: "\\",
}
_STATIC_STATUSES = dict(enumerate(("200", "204", "206", "304", "400", "404", "500"), start=8))


def _huffman_table() -> dict[str, str]:
    table, code = {}, 0
    for length in range(1, max(_SYMBOLS_BY_LENGTH) + 1):
        code <<= 1
        for symbol in _SYMBOLS_BY_LENGTH.get(length, ""):
            table[f"{code:0{length}b}"] = symbol
            code += 1
    return table


_HUFFMAN = _huffman_table()


def _unhuff(data: bytes) -> str:
    text, code = [], ""
    for bit in "".join(f"{byte:08b}" for byte in data):
        code += bit
        if code in _HUFFMAN:
            text.append(_HUFFMAN[code])
            code = ""
    return "".join(text)


def _number(block: bytes, position: int, mask: int) -> tuple[int, int]:
    if position >= len(block):
        raise ValueError("header block ends early")
    value = block[position] & mask
    if value < mask:
        return value, position + 1
    rest, position = read_varint(block, position + 1)
    return value + rest, position


def _string(block: bytes, position: int) -> tuple[str, int]:
    size, start = _number(block, position, 0x7F)
    data = block[start : start + size]
    return _unhuff(data) if block[position] & 0x80 else data.decode("latin-1"), start + size


def decode(block: bytes) -> dict[str, str]:
    """Return `:status` and every header with a literal name. Raises ValueError."""
    headers, position = {}, 0
    while position < len(block):
        kind = block[position]
        if kind & 0x80:
            index, position = _number(block, position, 0x7F)
            if index in _STATIC_STATUSES:
                headers[":status"] = _STATIC_STATUSES[index]
        elif kind & 0xE0 == 0x20:
            _, position = _number(block, position, 0x1F)  # A table size.
        else:
            index, position = _number(block, position, 0x3F if kind & 0x40 else 0x0F)
            name = ":status" if index in _STATIC_STATUSES else ""
            if not index:
                name, position = _string(block, position)
            value, position = _string(block, position)
            if name:
                headers[name] = value
    return headers


def encode(headers: dict[str, str]) -> bytes:
    """Encode names and values of under 127 bytes as plain literals."""
    return b"".join(
        bytes([0, len(name)]) + name.encode() + bytes([len(value)]) + value.encode() for name, value in headers.items()
    )
