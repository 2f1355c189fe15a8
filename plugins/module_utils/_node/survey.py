"""The costly evidence, which one host gathers for its whole cluster: the snapshot, today's content, and probes."""

from __future__ import annotations

import base64

from .._distributions.rke1 import archive
from .._errors import LifeboatError, failure
from .._etcd import index
from .._etcd.client import Etcd
from .._etcd.probe import PROBE_TIMEOUT, probe
from .._findings import blocker
from .._host import files
from .._host.addresses import resolve, url_address
from .._s3.check import check
from .._snapshot import kubernetes
from .._snapshot.reader import read_snapshot
from .._types import Json
from . import manifest, offsite
from .nodes import live_nodes


def _text(data: bytes) -> str:
    return base64.b64encode(data).decode()


def survey_snapshot(order: Json) -> Json:
    snapshot = read_snapshot(order["path"], max_unpacked_size=order["max_unpacked_size"], tmp_dir=order.get("tmp_dir"))
    try:
        beside = {"manifest": manifest.read(order["path"]), "manifest_error": None}
    except LifeboatError as error:
        beside = {"manifest": None, "manifest_error": failure(error)}
    return {
        **beside,
        "rke_archive": archive.describe(order["path"]) if order.get("for_rke") and snapshot.info["valid"] else None,
        "info": snapshot.info,
        "findings": snapshot.findings,
        "last_key_revision": snapshot.last_key_revision,
        "index": None if order.get("without_index") else _text(index.pack(snapshot.index)),
        "samples": [[_text(key), _text(value)] for key, value in snapshot.samples],
        "records": [[_text(key), _text(value)] for key, value in snapshot.records.items()],
    }


def survey_object(order: Json) -> Json:
    try:
        with offsite.fetched(order["s3"], order["max_unpacked_size"]) as copy:
            survey = survey_snapshot({**order, "path": copy["path"]})
    except LifeboatError as error:
        return {"info": {"valid": False, "members": []}, "findings": [blocker(error.code, error.message, error.fix)]}
    for finding in survey["findings"]:
        finding["message"] = finding["message"].replace(copy["path"], copy["url"])
    return {**survey, "fetched": copy}


def _content(order: Json) -> tuple[index.Index, Json]:
    if order["database"]:
        stored = read_snapshot(order["database"])
        if not stored.info["valid"]:
            raise LifeboatError(stored.findings[0]["message"])
        return stored.index, {name: stored.info[name] for name in ("prefix", "nodes", "cluster_uid")}
    etcd = Etcd(order["endpoint"])
    keys = etcd.index()
    prefix = kubernetes.detect_prefix(keys)
    namespace = etcd.get(f"{prefix}/namespaces/kube-system".encode()) if prefix else None
    return keys, {
        "prefix": prefix,
        "nodes": live_nodes(etcd, prefix) if prefix else [],
        "cluster_uid": kubernetes.object_uid(namespace) if namespace else None,
    }


def _survey_present(order: Json) -> Json:
    try:
        keys, facts = _content(order)
    except LifeboatError as error:
        return {"error": error.message}
    # Each running API server keeps a key here, whether or not it is a Node.
    leases = f"{facts['prefix']}/masterleases/".encode()
    apiservers = [key[len(leases) :].decode(errors="replace") for key in keys if key.startswith(leases)]
    return {**facts, "apiservers": apiservers, "index": None if order.get("without_index") else _text(index.pack(keys))}


def run(order: Json) -> Json:
    """Do the parts that the order names."""
    result: Json = {}
    members = order.get("snapshot_members", [])
    if order.get("snapshot"):
        result["snapshot"] = (survey_object if order["snapshot"].get("s3") else survey_snapshot)(order["snapshot"])
        members = result["snapshot"]["info"]["members"]
    if order.get("present"):
        result["present"] = _survey_present(order["present"])
    if probes := order.get("probes"):
        known = {url_address(url) for member in members for url in member["peer_urls"]}
        own = set(probes["except"])
        addresses = sorted(
            each for each in {*probes["addresses"], *known} if each not in own and not own & resolve(each)
        )
        result["probes"] = probe(addresses, ports=(), ca_data=probes["ca_data"], timeout=PROBE_TIMEOUT)
    if order.get("bucket"):
        result["bucket"] = {"findings": check(order["bucket"]["settings"], write=False)["findings"]}
    if order.get("encryption_file"):
        result["encryption_text"] = files.read_text(order["encryption_file"])
    return result
