"""The few calls of etcd's API that the runbooks make. Field numbers are those of etcd's rpc.proto."""

from __future__ import annotations

from collections.abc import Iterator

from .._protobuf import Message, ProtobufError, encode
from .._types import Json
from . import grpc
from .grpc import Endpoint, EtcdError
from .index import Index

_ALARMS = {1: "NOSPACE", 2: "CORRUPT"}
_DEACTIVATE = 2
_KEYS_PER_PAGE = 20_000
_VALUES_PER_PAGE = 200


def _prefix_end(prefix: bytes) -> bytes:
    return prefix[:-1] + bytes([prefix[-1] + 1]) if prefix else b"\0"


def _header(response: Message) -> Json:
    header = response.message(1)
    return {"cluster_id": f"{header.number(1):x}", "member_id": f"{header.number(2):x}", "revision": header.number(3)}


class Etcd:
    """One member. Reads are answered from its own copy, so they work without a quorum."""

    def __init__(self, endpoint: Endpoint, timeout: float = 10) -> None:
        self.endpoint = endpoint
        self.timeout = timeout

    def at(self, url: str) -> Etcd:
        """Another member, with the same credentials."""
        return Etcd({**self.endpoint, "url": url}, self.timeout)

    def _call(self, method: str, fields: dict[int, int | bytes], timeout: float = 0) -> Message:
        path = f"/etcdserverpb.{method}"
        responses = list(grpc.call(self.endpoint, path, encode(fields), timeout=timeout or self.timeout))
        try:
            return Message(responses[0])
        except (IndexError, ProtobufError):
            raise EtcdError(f"What listens at {self.endpoint['url']} does not answer like etcd.") from None

    def status(self) -> Json:
        status = self._call("Maintenance/Status", {})
        return {
            **_header(status),
            "version": status.text(2),
            "size": status.number(3),
            "leader": f"{status.number(4):x}" if status.number(4) else None,
            "errors": status.texts(8),
        }

    def require_quorum(self) -> int:
        """Return the cluster's revision, by a read that only a quorum can answer."""
        return self._call("KV/Range", {1: b"health", 9: 1}, timeout=min(self.timeout, 4)).message(1).number(3)

    def members(self) -> list[Json]:
        return [
            {
                "id": f"{member.number(1):x}",
                "name": member.text(2),
                "peer_urls": member.texts(3),
                "client_urls": member.texts(4),
                "is_learner": bool(member.number(5)),
            }
            for member in self._call("Cluster/MemberList", {}).messages(2)
        ]

    def alarms(self) -> list[Json]:
        """Needs a quorum."""
        return [
            {"member": f"{alarm.number(1):x}", "alarm": _ALARMS.get(alarm.number(2), "UNKNOWN")}
            for alarm in self._call("Maintenance/Alarm", {}).messages(2)
        ]

    def disarm_alarms(self) -> None:
        for alarm in self._call("Maintenance/Alarm", {}).messages(2):
            self._call("Maintenance/Alarm", {1: _DEACTIVATE, 2: alarm.number(1), 3: alarm.number(2)})

    def _scan(self, prefix: bytes, *, keys_only: bool, revision: int = 0) -> Iterator[Message]:
        start = prefix or b"\0"
        limit = _KEYS_PER_PAGE if keys_only else _VALUES_PER_PAGE
        while True:
            request: dict[int, int | bytes] = {1: start, 2: _prefix_end(prefix), 3: limit, 4: revision}
            page = self._call("KV/Range", {**request, 7: 1, 8: int(keys_only)}, timeout=max(self.timeout, 60))
            entries = page.messages(2)
            yield from entries
            if not page.number(3):
                return
            start = entries[-1].blob(1) + b"\0"
            revision = revision or page.message(1).number(3)

    def index(self, prefix: bytes = b"", revision: int = 0) -> Index:
        entries = self._scan(prefix, keys_only=True, revision=revision)
        return {entry.blob(1): (entry.number(2), entry.number(3), entry.number(4)) for entry in entries}

    def values(self, prefix: bytes) -> Iterator[tuple[bytes, bytes]]:
        return ((entry.blob(1), entry.blob(5)) for entry in self._scan(prefix, keys_only=False))

    def get(self, key: bytes) -> bytes | None:
        entries = self._call("KV/Range", {1: key, 7: 1}).messages(2)
        return entries[0].blob(5) if entries else None

    def put(self, key: bytes, value: bytes) -> None:
        self._call("KV/Put", {1: key, 2: value})

    def delete(self, key: bytes) -> None:
        self._call("KV/DeleteRange", {1: key})

    def hash(self, revision: int = 0) -> Json:
        response = self._call("Maintenance/HashKV", {1: revision}, timeout=max(self.timeout, 120))
        return {**_header(response), "hash": response.number(2), "compact_revision": response.number(3)}

    def snapshot(self) -> Iterator[bytes]:
        """Yield the database, then its SHA-256."""
        for response in grpc.call(self.endpoint, "/etcdserverpb.Maintenance/Snapshot", b"", timeout=60):
            yield Message(response).blob(3)
