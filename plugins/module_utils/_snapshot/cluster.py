"""What etcd records about itself: members, alarms, version and progress."""

from __future__ import annotations

import re

from .._protobuf import Message, ProtobufError
from .._types import Json
from . import loose_json
from .bbolt import Bucket, Database
from .keyspace import main_revision
from .source import Damage

KEY_BUCKET = b"key"
_ALARMS = {1: "NOSPACE", 2: "CORRUPT"}
_COMPACTION_MARKS = (b"finishedCompactRev", b"scheduledCompactRev")


def etcd_buckets(database: Database, used: bytearray) -> dict[bytes, Bucket]:
    buckets = database.buckets(database.root, used)
    if KEY_BUCKET not in buckets or b"meta" not in buckets:
        raise Damage("it is a bbolt database, but not etcd's")
    return buckets


def describe_cluster(database: Database, buckets: dict[bytes, Bucket], last_key_revision: int) -> Json:
    def read(name: bytes) -> dict[bytes, bytes]:
        return dict(database.items(buckets[name])) if name in buckets else {}

    meta = read(b"meta")
    # Compaction can remove the newest entries, if they are deletions. An empty store is at revision 1.
    marks = [main_revision(meta[name]) for name in _COMPACTION_MARKS if name in meta]
    voters = _voters(meta.get(b"confState", b""))
    members = [_member(key, value, voters) for key, value in read(b"members").items()]
    return {
        "members": sorted(members, key=lambda member: (member["name"], member["id"])),
        "alarms": [alarm for alarm in map(_alarm, read(b"alarm")) if alarm],
        "etcd_version": read(b"cluster").get(b"clusterVersion", b"").decode(errors="replace") or None,
        "revision": max(1, last_key_revision, *marks),
        "consistent_index": int.from_bytes(meta.get(b"consistent_index", b"")[:8], "big"),
    }


def _voters(raft_state: bytes) -> set[int]:
    match = re.search(rb'"voters":\[([0-9,]*)\]', raft_state)
    return {int(number) for number in re.findall(rb"[0-9]{1,20}", match[1])} if match else set()


def _member(key: bytes, value: bytes, voters: set[int]) -> Json:
    member = loose_json.load(value)
    if member is None or not re.fullmatch(rb"[0-9a-f]{1,16}", key):
        raise Damage("a member's record cannot be decoded")
    return {
        "id": key.decode(),
        "name": loose_json.text(member, "name"),
        "peer_urls": loose_json.texts(member, "peerURLs"),
        "client_urls": loose_json.texts(member, "clientURLs"),
        # etcd 3.5.1 to 3.5.19 never updates this record, so only raft's state shows a promotion.
        "is_learner": member.get("isLearner") is True and int(key, 16) not in voters,
    }


def _alarm(key: bytes) -> Json | None:
    try:
        message = Message(key)
    except ProtobufError as error:
        raise Damage("an alarm's record cannot be decoded") from error
    name = _ALARMS.get(message.number(2))
    return {"member": f"{message.number(1):x}", "alarm": name} if name else None
