"""Finding a restore's bundle, and opening it. The board holds it encrypted, so each action opens it for itself."""

from __future__ import annotations

import base64
import hashlib
import os

from ...module_utils._errors import LifeboatError
from ...module_utils._node.offsite import SCHEME
from ...module_utils._recovery import storing
from ...module_utils._types import Json
from .._action import LifeboatAction
from .._evidence.selection import CONTROLLER
from . import archive, keys


def open_bundle(action: LifeboatAction, found: Json, working_dir: str) -> Json:
    """Raises LifeboatError."""
    sealed = base64.b64decode(found["data"])
    bundle = archive.unpack(keys.decrypt(sealed, action.variable("lifeboat_bundle_identity"), working_dir))
    by_hand = f"Copy {found['place']} to the controller, and unpack it with `age -d -i KEY FILE | tar -x`."
    if bundle["rancher_managed"]:
        fix = (
            "In Rancher, delete the lost machines and add a new etcd machine, then run "
            f"lifeboat.kube.rancher_cluster_restore. If Rancher is gone too, recover by hand. {by_hand}"
        )
        raise LifeboatError(
            "Rancher provisions this cluster, and gives its machines their settings.", fix, "rancher_managed"
        )
    if bundle["distribution"] == "rke1":
        fix = (
            f"{by_hand} Put the new hosts, with Docker installed, into rke/cluster.yml, and run the restore again "
            "with lifeboat_rke_config=rke/cluster.yml and without lifeboat_new."
        )
        raise LifeboatError("Only `rke` can set RKE1 up on new hosts.", fix, "distribution_unsupported")
    return {**bundle, "sha256": hashlib.sha256(sealed).hexdigest()}


def find(action: LifeboatAction, request: Json, order: Json, s3: Json | None) -> Json:
    """The snapshot's `reference`, a `newer` one that was passed over, and the bundle's `place` and `data`."""
    named, reference, newer = request["options"]["bundle"], order["reference"], []
    keys.require_identity(action.variable("lifeboat_bundle_identity"), request["working_dir"])
    seconds = request["options"]["timeout"] + 120
    if not reference:
        located = {"work": "locate", "wanted": order["wanted"], "s3": s3, "needs_bundle": not named}
        answer = action.order("_recovery_info", located, seconds)
        reference, newer = answer["snapshot"], answer["newer"]
    place = named or reference
    if not place.startswith((CONTROLLER, SCHEME, "/")):
        fix = "Give s3://BUCKET/KEY, controller:PATH, or an absolute path on the host that has the snapshot."
        raise LifeboatError("lifeboat_bundle names no place.", fix, "variable_invalid")
    if on_controller := place.startswith(CONTROLLER):
        place = os.path.join(request["working_dir"], os.path.expanduser(place[len(CONTROLLER) :]))
    wanted = {"work": "fetch", "bundle": place if named else None, "snapshot": place, "s3": s3}
    try:
        fetched = storing.fetch(wanted) if on_controller else action.order("_recovery_info", wanted, seconds)
    except OSError as error:
        raise LifeboatError(
            f"Cannot read the bundle: {error}.", "Check its permissions.", "bundle_unreadable"
        ) from None
    found = {"reference": reference, "newer": newer, "data": fetched["data"]}
    found["place"] = CONTROLLER * on_controller + fetched["place"]
    open_bundle(action, found, request["working_dir"])
    return found
