"""Runs on the lab's network until its input ends: asks every member who it is, and writes while it may.

Arguments: the credentials' folder, the marker of the data that may be written to, and NAME=ADDRESS for each member.
"""

import itertools
import json
import sys
import threading
import time
from pathlib import Path

import grpc
from aetcd import rpc

MARKER = b"/chaos/marker"
_PAUSE = 0.2
_OPTIONS = [
    ("grpc.enable_http_proxy", 0),
    *((f"grpc.{name}_reconnect_backoff_ms", 300) for name in ("initial", "min", "max")),
]
_ending, _printing = threading.Event(), threading.Lock()


def _tell(**event):
    with _printing:
        print(json.dumps(event), flush=True)


def _ask(host, member):
    """A linearizable read is answered only by a member that has a quorum."""
    while not _ending.wait(_PAUSE):
        asked = time.time()
        try:
            answer = member.Range(rpc.RangeRequest(key=MARKER), timeout=1)
            serves = [answer.header.cluster_id, answer.kvs[0].value.decode() if answer.kvs else None]
        except grpc.RpcError:
            serves = None
        _tell(host=host, asked=asked, answered=time.time(), serves=serves)


def _write(members, marker):
    is_old_data = rpc.Compare(key=MARKER, target=rpc.Compare.VALUE, result=rpc.Compare.EQUAL, value=marker.encode())
    for number, member in enumerate(itertools.cycle(members)):
        if _ending.wait(_PAUSE / 4):
            return
        key = f"/chaos-writes/{marker}/{number}"
        put = rpc.RequestOp(request_put=rpc.PutRequest(key=key.encode(), value=b"x"))
        try:
            if member.Txn(rpc.TxnRequest(compare=[is_old_data], success=[put]), timeout=1).succeeded:
                _tell(acknowledged=key)
        except grpc.RpcError:
            continue


def main(folder, marker, *hosts):
    credentials = grpc.ssl_channel_credentials(
        *(Path(folder, f"etcd-{name}.pem").read_bytes() for name in ("cacert", "key", "cert"))
    )
    members = {
        name: rpc.KVStub(grpc.secure_channel(f"{address}:2379", credentials, _OPTIONS))
        for name, address in (host.split("=") for host in hosts)
    }
    threads = [threading.Thread(target=_ask, args=pair) for pair in members.items()]
    threads.append(threading.Thread(target=_write, args=(members.values(), marker)))
    for thread in threads:
        thread.start()
    sys.stdin.read()
    _ending.set()
    for thread in threads:
        thread.join()


if __name__ == "__main__":
    main(*sys.argv[1:])
