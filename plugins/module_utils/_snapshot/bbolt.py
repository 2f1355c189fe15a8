"""The bbolt file format: B+trees of pages, read without trusting any number in them."""

from __future__ import annotations

import os
import struct
from bisect import bisect_right
from collections.abc import Iterator
from functools import lru_cache
from operator import lt
from typing import NamedTuple

from .source import Damage, read_exactly

HEADER_SIZE = 16
ELEMENT_SIZE = 16
BUCKET_HEADER_SIZE = 16

_MAGIC = 0xED0CDAED
_BYTE_ORDERS = {struct.pack(order + "I", _MAGIC): order for order in "<>"}  # That of the machine that wrote it.
_FORMAT_VERSION = 2
_PAGE_SIZES = [1024 << shift for shift in range(15)]
_META_SIZE = 64
_BRANCH, _LEAF, _FREELIST = 0x01, 0x02, 0x10
_BUCKET_FLAG = 0x01
_NO_FREELIST = 2**64 - 1
_LONG_FREELIST = 0xFFFF
_MAX_KEY_SIZE = 32768
# bbolt's keys are never empty, and never sort after this.
_NO_LIMIT = b"\xff" * (_MAX_KEY_SIZE + 1)
# Most nodes fit, which saves a second system call.
_FIRST_READ = 16384

# Its bytes (perhaps with more behind), its size, its number of elements, and its keys' range: low <= key < high.
Leaf = tuple[bytes, int, int, bytes, bytes]


class Bucket(NamedTuple):
    """A tree: its root page or, if that is 0, a single leaf stored inside the parent's value."""

    root: int
    inline: bytes = b""


class Meta(NamedTuple):
    transaction: int
    byte_order: str
    page_size: int
    root: int
    freelist: int
    page_count: int


def starts_like_database(head: bytes) -> bool:
    return head[HEADER_SIZE : HEADER_SIZE + 4] in _BYTE_ORDERS


def read_meta(descriptor: int) -> Meta:
    """Return the newer of the two meta pages that are sound, as bbolt does."""
    first = _meta_at(descriptor, 0)
    metas = [first] if first else []
    for page_size in [first.page_size] if first else _PAGE_SIZES:
        second = _meta_at(descriptor, page_size)
        if second and second.page_size == page_size:
            metas.append(second)
            break
    if metas:
        return max(metas, key=lambda meta: meta.transaction)
    if starts_like_database(os.pread(descriptor, HEADER_SIZE + 4, 0)):
        raise Damage("both of its meta pages are damaged")
    raise Damage("it holds no etcd database")


def _meta_at(descriptor: int, offset: int) -> Meta | None:
    data = os.pread(descriptor, _META_SIZE, offset + HEADER_SIZE)
    order = _BYTE_ORDERS.get(data[:4])
    if not order or len(data) < _META_SIZE:
        return None
    version, page_size, root, freelist, page_count, transaction, checksum = struct.unpack(order + "4xII4xQ8xQQQQ", data)
    if version != _FORMAT_VERSION or page_size not in _PAGE_SIZES or checksum != _fnv1a(data[:-8]):
        return None
    return Meta(transaction, order, page_size, root, freelist, page_count)


def _fnv1a(data: bytes) -> int:
    state = 0xCBF29CE484222325
    for byte in data:
        state = (state ^ byte) * 0x100000001B3 % 2**64
    return state


def _claim(used: bytearray, page: int, overflow: int) -> None:
    end = page + overflow + 1
    if end > len(used):
        raise Damage(f"page {page} has a damaged header")
    if (taken := used.find(1, page, end)) >= 0:
        raise Damage(f"page {taken} is used twice")
    used[page:end] = b"\1" * (overflow + 1)


class Database:
    """One transaction's view of a file.

    Every walk marks its pages in a map and refuses one that is marked, so it ends whatever the file says.
    Walks that share a map also prove that their trees share no page.
    """

    def __init__(self, descriptor: int, size: int) -> None:
        self._descriptor = descriptor
        self.meta = meta = read_meta(descriptor)
        needed = meta.page_count * meta.page_size
        if size < needed:
            raise Damage(f"it is cut short, at {size} of {needed} bytes")
        if size % meta.page_size:
            raise Damage("it is cut short or has bytes added: its length is not a whole number of pages")
        self.root = Bucket(meta.root)
        self.leaf_element = struct.Struct(meta.byte_order + "IIII")
        self._branch_element = struct.Struct(meta.byte_order + "IIQ")
        self._header = struct.Struct(meta.byte_order + "QHHI")
        self._number = struct.Struct(meta.byte_order + "Q")
        # Looking up neighbouring keys passes through the same few branches.
        self._branch = lru_cache(maxsize=16)(self._parse_branch)

    def page_map(self) -> bytearray:
        used = bytearray(self.meta.page_count)
        used[:2] = b"\1\1"
        return used

    def leaves(self, bucket: Bucket, used: bytearray, start: bytes = b"", backwards: bool = False) -> Iterator[Leaf]:
        """Yield leaves in key order, from the one where start belongs. The caller checks their elements."""
        if not bucket.root:
            yield self._inline_leaf(bucket.inline)
            return
        descriptor, page_size, page_count = self._descriptor, self.meta.page_size, self.meta.page_count
        pread, header_at = os.pread, self._header.unpack_from
        stack = [(bucket.root, b"", _NO_LIMIT)]
        while stack:
            page, low, high = stack.pop()
            # This runs for every page, so the checks are in place and the rare cases are calls.
            if page >= page_count:
                raise Damage(f"page {page} lies outside the database")
            data = pread(descriptor, _FIRST_READ, page * page_size)
            try:
                own_number, kind, count, overflow = header_at(data)
            except struct.error:
                raise Damage("it ends too early") from None
            if own_number != page:
                raise Damage(f"page {page} has a damaged header")
            if overflow == 0 and not used[page]:
                used[page] = 1
            elif overflow == 1 and page + 1 < page_count and not (used[page] or used[page + 1]):
                used[page] = used[page + 1] = 1
            else:
                _claim(used, page, overflow)
            size = (overflow + 1) * page_size
            if HEADER_SIZE + count * ELEMENT_SIZE > size:
                raise Damage(f"page {page} counts more entries than it can hold")
            if size > len(data):
                data, size = self._long_node(page, data, size, kind, count)
            if kind == _LEAF:
                yield data, size, count, low, high
            elif kind == _BRANCH and count:
                keys, children = self._branch(page, data[:size], count, low, high)
                children = children[max(bisect_right(keys, start) - 1, 0) :]
                stack += children if backwards else children[::-1]
            else:
                raise Damage(f"page {page} is neither a branch nor a leaf")

    def elements(self, leaf: Leaf) -> Iterator[tuple[bytes, bytes | Bucket]]:
        data, size, count, low, high = leaf
        floor = HEADER_SIZE + count * ELEMENT_SIZE
        for offset in range(HEADER_SIZE, floor, ELEMENT_SIZE):
            flags, distance, key_size, value_size = self.leaf_element.unpack_from(data, offset)
            key_at = offset + distance
            value_at = key_at + key_size
            end = value_at + value_size
            if key_at < floor or end > size or not 0 < key_size <= _MAX_KEY_SIZE:
                raise Damage("an entry lies outside its page")
            key = data[key_at:value_at]
            if not low <= key < high:
                raise Damage("its keys are out of order")
            floor, low = end, key + b"\0"
            yield key, self._bucket(data[value_at:end]) if flags & _BUCKET_FLAG else data[value_at:end]

    def items(self, bucket: Bucket, start: bytes = b"") -> Iterator[tuple[bytes, bytes]]:
        """Yield the keys from start on, with their values."""
        for leaf in self.leaves(bucket, self.page_map(), start):
            for key, value in self.elements(leaf):
                if key >= start and isinstance(value, bytes):
                    yield key, value

    def last_key(self, bucket: Bucket) -> bytes | None:
        for leaf in self.leaves(bucket, self.page_map(), backwards=True):
            keys = [key for key, _ in self.elements(leaf)]
            if keys:
                return keys[-1]
        return None

    def buckets(self, parent: Bucket, used: bytearray) -> dict[bytes, Bucket]:
        """Check every entry of a bucket, and return those that are buckets themselves."""
        return {
            key: value
            for leaf in self.leaves(parent, used)
            for key, value in self.elements(leaf)
            if isinstance(value, Bucket)
        }

    def check_trees(self, buckets: list[Bucket], used: bytearray) -> None:
        pending = list(buckets)
        while pending:
            bucket = pending.pop()
            children = self.buckets(bucket, used)
            if children and not bucket.root:
                raise Damage("an inline bucket holds another bucket")
            pending.extend(children.values())

    def check_free_pages(self, used: bytearray) -> None:
        """Given the pages of all trees, prove that every other page is listed as free, once."""
        if self.meta.freelist == _NO_FREELIST:
            # etcd 3.4 and later keep no list: whatever no tree reaches is free, whatever it holds.
            return
        for page in self._free_pages(used):
            if page >= len(used):
                raise Damage(f"free page {page} lies outside the database")
            if used[page]:
                raise Damage(f"page {page} is " + ("both in use and free" if used[page] == 1 else "freed twice"))
            used[page] = 2
        if 0 in used:
            raise Damage(f"page {used.index(0)} is neither in use nor free")

    def _free_pages(self, used: bytearray) -> Iterator[int]:
        page, page_size = self.meta.freelist, self.meta.page_size
        problem = f"its list of free pages should be on page {page}, and is not"
        if page >= len(used):
            raise Damage(problem)
        head = read_exactly(self._descriptor, HEADER_SIZE + 8, page * page_size)
        own_number, kind, count, overflow = self._header.unpack_from(head)
        offset = HEADER_SIZE
        if count == _LONG_FREELIST:
            (count,) = self._number.unpack_from(head, offset)
            offset += 8
        room = ((overflow + 1) * page_size - offset) // 8
        if own_number != page or kind != _FREELIST or count > min(room, len(used)):
            raise Damage(problem)
        _claim(used, page, overflow)
        for (number,) in self._number.iter_unpack(read_exactly(self._descriptor, 8 * count, page * page_size + offset)):
            yield number

    def _long_node(self, page: int, data: bytes, size: int, kind: int, count: int) -> tuple[bytes, int]:
        """Read on, but only as far as the last entry reaches, so that a damaged overflow count costs no memory."""
        if not count:
            return data, HEADER_SIZE
        offset, last = page * self.meta.page_size, HEADER_SIZE + (count - 1) * ELEMENT_SIZE
        if last + ELEMENT_SIZE > len(data):
            data = read_exactly(self._descriptor, last + ELEMENT_SIZE, offset)
        if kind == _LEAF:
            size = min(size, last + sum(self.leaf_element.unpack_from(data, last)[1:]))
        else:
            size = min(size, last + sum(self._branch_element.unpack_from(data, last)[:2]))
        size = max(size, last + ELEMENT_SIZE)
        return read_exactly(self._descriptor, size, offset) if size > len(data) else data, size

    def _parse_branch(
        self, page: int, data: bytes, count: int, low: bytes, high: bytes
    ) -> tuple[list[bytes], list[tuple[int, bytes, bytes]]]:
        """Return a branch's keys, and its pages with the range of the keys in each."""
        pages, keys = [], []
        offset, floor, size = HEADER_SIZE, HEADER_SIZE + count * ELEMENT_SIZE, len(data)
        for distance, key_size, child in self._branch_element.iter_unpack(data[offset:floor]):
            key_at = offset + distance
            if key_at < floor or (floor := key_at + key_size) > size or not key_size:
                raise Damage(f"an entry lies outside page {page}")
            keys.append(data[key_at:floor])
            pages.append(child)
            offset += ELEMENT_SIZE
        limits = [*keys[1:], high]
        if keys[0] < low or not all(map(lt, keys, limits)):
            raise Damage(f"the keys of page {page} are out of order")
        return keys, list(zip(pages, keys, limits))

    def _bucket(self, value: bytes) -> Bucket:
        if len(value) < BUCKET_HEADER_SIZE:
            raise Damage("a bucket has a damaged header")
        return Bucket(self._number.unpack_from(value)[0], value[BUCKET_HEADER_SIZE:])

    def _inline_leaf(self, data: bytes) -> Leaf:
        if len(data) >= HEADER_SIZE:
            _, kind, count, _ = self._header.unpack_from(data)
            if kind == _LEAF and HEADER_SIZE + count * ELEMENT_SIZE <= len(data):
                return data, len(data), count, b"", _NO_LIMIT
        raise Damage("an inline bucket is damaged")
