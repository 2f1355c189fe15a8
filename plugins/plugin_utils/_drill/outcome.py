"""What a drill has shown: its record, its findings and its lines in the summary."""

from __future__ import annotations

from collections.abc import Iterator

from ...module_utils._drill import records
from ...module_utils._drill.programs import APISERVER, ETCD
from ...module_utils._findings import Finding, blocker, info, warning
from ...module_utils._types import Json
from ...module_utils._units import duration_text, size_text, time_text

_KEY_FIX = "Add the key from the time of the snapshot to the encryption configuration."
_API_FIX = "Set lifeboat_drill_apiserver to a kube-apiserver of the cluster's release, on the host of the drill."


def error_of(drill: Json, result: Json) -> Json | None:
    """A wrong key fails a drill, even one that had no API server to show it."""
    error: Json | None = result.get("error")
    if error and error["code"] == "drill_unavailable":
        return error
    if problem := drill["key_problem"]:
        error = {"message": f"{problem} {error['message'] if error else ''}".strip(), "fix": _KEY_FIX}
    return {"code": "drill_failed", "message": error["message"], "fix": error["fix"]} if error else None


def record(drill: Json, result: Json, started: float, finished: float) -> Json:
    snapshot, error = drill["snapshot"], error_of(drill, result)
    created = snapshot["created"]
    return {
        "format": records.FORMAT,
        "cluster": drill["cluster"],
        "label": drill["label"],
        "host": drill["host"] or snapshot["host"] or "controller",
        "outcome": "failed" if error else "passed",
        "error": error["message"] if error else None,
        "started": time_text(started),
        "finished": time_text(finished),
        "seconds": round(finished - started, 1),
        "snapshot": {
            **{name: snapshot[name] for name in ("reference", "sha256", "size")},
            "created": time_text(created) if created else None,
            "age_seconds": max(0, round(started - created)) if created else None,
        },
        "revision": snapshot["revision"],
        "key_count": snapshot["key_count"],
        "counts": snapshot["resources"] or {},
        **{
            name: result.get(name)
            for name in ("restore_seconds", "etcd_version", "restored_with", "own_network", "api")
        },
    }


def _without_api(drill: Json, cause: str | None) -> Iterator[Finding]:
    if drill["wants_api"]:
        why = (
            "its namespaces are encrypted with a key that is not at hand"
            if drill["site"][APISERVER]
            else "there is none"
        )
        message = f"No API server lists {drill['label']}'s objects: {(cause or why).rstrip('.')}."
        yield warning("drill_without_api", message, _API_FIX, drill["host"])


def _unproven(drill: Json, api: Json | None) -> Iterator[Finding]:
    for key in drill["keys"]:
        # The API server has tried every key that it was given.
        is_shown = api and drill["order"]["keys"] and key["provider"] != "kms"
        if key["verdict"] == "unproven" and not is_shown:
            fixes = {
                "kms": "A drill calls no KMS. Check that the plugin still has the key.",
                **({"secretbox": "Run `pip install pynacl` on the controller."} if drill["order"]["keys"] else {}),
            }
            fix = fixes.get(key["provider"], "Add the control plane's hosts to the play.")
            message = f"It is unproven that the {key['provider']} key {key['key_name']} opens {drill['label']}'s data."
            yield warning("encryption_key_unproven", message, fix, drill["host"])


def findings(drill: Json, result: Json) -> Iterator[Finding]:
    """Of a drill that passed: what it has not shown."""
    api, host = result["api"], drill["host"]
    yield from _unproven(drill, api)
    if not api:
        yield from _without_api(drill, result.get("without_api"))
        return
    if names := ", ".join(api["needs_webhook"]):
        message = f"Not listed, as a drill calls no conversion webhook: {names}."
        yield warning("drill_partial", message, "Rewrite those objects in their storage version.", host)
    if names := ", ".join(api["not_served"]):
        message = f"In the snapshot, but not served by the throw-away API server: {names}."
        yield info("drill_partial", message, "They need a feature gate, or their definition is gone.", host)


def foreseen(drill: Json) -> Iterator[Finding]:
    """For --check."""
    if problem := drill["key_problem"]:
        yield blocker("encryption_key_missing", problem, _KEY_FIX, drill["host"])
    if not drill["order"]["with_api"]:
        yield from _without_api(drill, None)


def intention(drill: Json) -> list[str]:
    snapshot, site = drill["snapshot"], drill["site"]
    api = f", and list every kind through {site[APISERVER]}" if drill["order"]["with_api"] else ""
    return [
        f"{drill['label']}: {snapshot['reference']} ({size_text(snapshot['size'])}, {snapshot['key_count']} keys)",
        f"  {drill['host']} would restore it into a throw-away copy of {site[ETCD]}{api}.",
    ]


def lines(entry: Json) -> Iterator[str]:
    snapshot, api = entry["snapshot"], entry["api"]
    age = "" if snapshot["age_seconds"] is None else f", {duration_text(snapshot['age_seconds'])} old"
    yield f"{entry['label']}: drill {entry['outcome']} on {entry['host']}, {snapshot['reference']}{age}"
    if entry["outcome"] == "passed":
        restored = f"restored into etcd {entry['etcd_version']} in {entry['restore_seconds']:.1f} s"
        yield f"  {restored}; all {entry['key_count']} keys match at revision {entry['revision']}"
        if api:
            secrets = "" if api["secrets_decrypted"] is None else f", {api['secrets_decrypted']} Secrets among them"
            yield f"  kube-apiserver {api['version']} read {api['objects']} objects of {api['kinds']} kinds{secrets}"
