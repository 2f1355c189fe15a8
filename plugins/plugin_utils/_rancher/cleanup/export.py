"""A copy of what is about to go, Secrets included."""

from __future__ import annotations

import json
import os
from collections import defaultdict

from ....module_utils._errors import LifeboatError
from ....module_utils._host import files
from ..._kube.api import Api, in_parallel
from ..._kube.resources import Resource
from .ownership import Verdict


def write(api: Api, verdict: Verdict, folder: str) -> None:
    """One List for each kind. A file is never replaced: later, there is less to put in it."""
    wanted = defaultdict(set)
    for item in verdict.doomed:
        wanted[item.resource].add(item.uid)

    def save(resource: Resource) -> None:
        if not os.path.exists(path := os.path.join(folder, f"{resource.name}.json")):
            types = {"apiVersion": resource.api_version, "kind": resource.kind}
            items = [{**types, **i} for i in api.items(resource.path()) if i["metadata"].get("uid") in wanted[resource]]
            files.write_atomically(path, json.dumps({"apiVersion": "v1", "kind": "List", "items": items}).encode())

    try:
        files.make_folder(folder)
        in_parallel(save, wanted)
    except OSError as error:
        fix = "Make that folder writable, or run again with another lifeboat_export_dir."
        raise LifeboatError(f"The export to {folder} failed: {error}.", fix) from None
