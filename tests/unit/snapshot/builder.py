"""Write small bbolt files, in shapes that real etcd cannot be made to produce here. Shares no code with the reader."""

from __future__ import annotations

import hashlib
import json
import struct

from ansible_collections.lifeboat.kube.plugins.module_utils._protobuf import encode

NO_FREELIST = 2**64 - 1
MEMBER = {"id": 0xABC, "name": "one", "peerURLs": ["https://192.0.2.1:2380"], "clientURLs": ["https://192.0.2.1:2379"]}


def with_trailer(body: bytes) -> bytes:
    return bytes(body) + hashlib.sha256(body).digest()


def revision(main: int, sub: int = 0) -> bytes:
    return struct.pack(">QcQ", main, b"_", sub)


def history(*changes: tuple[bytes, bytes | None]) -> dict[bytes, bytes]:
    """The key bucket after these changes, one a revision from 2 on. A value of None deletes."""
    entries, live = {}, {}
    for main, (key, value) in enumerate(changes, 2):
        if value is None:
            del live[key]
            entries[revision(main) + b"t"] = encode({1: key})
        else:
            created, version = live.get(key, (main, 0))
            live[key] = (created, version + 1)
            entries[revision(main)] = encode({1: key, 2: created, 3: main, 4: version + 1, 5: value})
    return entries


def etcd_buckets(entries: dict[bytes, bytes] | None = None, **others: dict) -> dict:
    if entries is None:
        entries = history(*((b"/key/%d" % (number % 40), b"v" * (number * 37 % 900)) for number in range(60)))
    return {
        b"key": entries,
        b"meta": {b"consistent_index": (77).to_bytes(8, "big")},
        b"cluster": {b"clusterVersion": b"3.6.0"},
        b"members": {b"abc": json.dumps(MEMBER).encode()},
        **{name.encode(): content for name, content in others.items()},
    }


def sound_snapshot(*changes: tuple[bytes, bytes | None]) -> bytes:
    return with_trailer(Bolt(etcd_buckets(history(*changes) if changes else None)).body())


def set_meta(body: bytearray, offset: int, order: str = "<", **fields: int) -> None:
    """Change fields of the meta page at offset, and keep its checksum right."""
    places = {"root": 32, "freelist": 48, "page_count": 56, "transaction": 64}
    for name, value in fields.items():
        struct.pack_into(order + "Q", body, offset + places[name], value)
    state = 14695981039346656037
    for byte in body[offset + 16 : offset + 72]:
        state = ((state ^ byte) * 1099511628211) & (2**64 - 1)
    struct.pack_into(order + "Q", body, offset + 72, state)


class Bolt:
    """Lays out nested dicts as buckets, with four entries a node. `leaves` and `branches` list the pages."""

    def __init__(self, buckets: dict, page_size: int = 4096, order: str = "<") -> None:
        self.page_size, self.order = page_size, order
        self.leaves: list[int] = []
        self.branches: list[int] = []
        self._data = bytearray(2 * page_size)
        self.root = self._tree(self._entries(buckets))

    def spare(self, count: int) -> list[int]:
        """Add pages of rubbish that no tree reaches."""
        first = len(self._data) // self.page_size
        self._data += b"\xa5" * (count * self.page_size)
        return list(range(first, first + count))

    def body(self, free: list[int] | None = None, **meta: int) -> bytearray:
        freelist = NO_FREELIST
        if free is not None:
            numbers = [len(free), *free] if len(free) >= 0xFFFF else free
            freelist = self._page(0x10, min(len(free), 0xFFFF), self._pack(f"{len(numbers)}Q", *numbers))
        body = bytearray(self._data)
        fields = {"root": self.root, "freelist": freelist, "page_count": len(body) // self.page_size, **meta}
        for page in (0, 1):
            offset = page * self.page_size
            body[offset : offset + 28] = self._pack("QHHIIII", page, 0x04, 0, 0, 0xED0CDAED, 2, self.page_size)
            set_meta(body, offset, self.order, transaction=9 - page, **fields)
        return body

    def _pack(self, layout: str, *values: int) -> bytes:
        return struct.pack(self.order + layout, *values)

    def _page(self, kind: int, count: int, content: bytes) -> int:
        page, overflow = len(self._data) // self.page_size, (len(content) + 15) // self.page_size
        node = self._pack("QHHI", page, kind, count, overflow) + content
        self._data += node.ljust((overflow + 1) * self.page_size, b"\0")
        return page

    def _entries(self, bucket: dict) -> list[tuple[int, bytes, bytes]]:
        return [
            (1, key, self._bucket(value)) if isinstance(value, dict) else (0, key, value)
            for key, value in sorted(bucket.items())
        ]

    def _bucket(self, bucket: dict) -> bytes:
        entries = self._entries(bucket)
        leaf = self._leaf(entries)
        if len(leaf) < self.page_size // 4 and not any(flags for flags, _, _ in entries):
            return self._pack("QQQHHI", 0, 0, 0, 0x02, len(entries), 0) + leaf
        return self._pack("QQ", self._tree(entries), 0)

    def _leaf(self, entries: list[tuple[int, bytes, bytes]]) -> bytes:
        table, data = b"", b""
        for flags, key, value in entries:
            table += self._pack("IIII", flags, 16 * len(entries) - len(table) + len(data), len(key), len(value))
            data += key + value
        return table + data

    def _tree(self, entries: list[tuple[int, bytes, bytes]]) -> int:
        level = [(group[0][1], self._page(0x02, len(group), self._leaf(group))) for group in _fours(entries)]
        self.leaves += [page for _, page in level]
        while len(level) > 1:
            level = [(group[0][0], self._branch(group)) for group in _fours(level)]
        return level[0][1]

    def _branch(self, children: list[tuple[bytes, int]]) -> int:
        table, data = b"", b""
        for key, page in children:
            table += self._pack("IIQ", 16 * len(children) - len(table) + len(data), len(key), page)
            data += key
        self.branches.append(self._page(0x01, len(children), table + data))
        return self.branches[-1]


def _fours(items: list) -> list[list]:
    return [items[at : at + 4] for at in range(0, len(items), 4)]
