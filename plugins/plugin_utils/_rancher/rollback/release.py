"""How Rancher's program gets back to the version of its data. A restore does not change the image."""

from __future__ import annotations

import os
from urllib.parse import urlsplit

from ....module_utils._errors import LifeboatError
from ....module_utils._types import Json
from ..run import Run
from .helm import Helm, bare, image_version


def _skew(message: str, fix: str) -> LifeboatError:
    return LifeboatError(message, fix, "rancher_version")


def _named_revision(helm: Helm, history: list[Json], revision: int, version: str | None) -> str:
    if not any(each["revision"] == revision for each in history):
        raise _skew(f"The Helm release has no revision {revision}.", "Take lifeboat_helm_revision from `helm history`.")
    runs = image_version(helm.deployment(revision))
    if version and bare(runs) != bare(version):
        message = f"Revision {revision} is Rancher {runs}, and the backup is from {version}."
        raise _skew(message, "Drop lifeboat_helm_revision, or choose another backup.")
    return runs


def _from_chart(run: Run, helm: Helm, version: str, server_url: str | None, is_new: bool) -> Json:
    def local(name: str | None) -> str | None:
        path = os.path.join(run.working_dir, os.path.expanduser(name or ""))
        return path if name and os.path.exists(path) else name

    name = local(run.options["helm_chart"])
    if not name:
        problem = "This cluster has no Rancher" if is_new else f"Helm's history has no revision with Rancher {version}"
        raise _skew(f"{problem}.", "Set lifeboat_helm_chart, such as rancher-stable/rancher, and lifeboat_helm_values.")
    if bare(offered := helm.chart_version(name, version)) != bare(version):
        raise _skew(f"{name} is Rancher {offered}, and the backup is from {version}.", "Give that version's chart.")
    # Downstream clusters find Rancher by this name.
    hostname = urlsplit(server_url or "").hostname if is_new else None
    chart = {"name": name, "version": version, "values": local(run.options["helm_values"]), "hostname": hostname}
    if bare(runs := image_version(helm.install(chart, dry_run=True))) != bare(version):
        message = f"With these values {name} would run Rancher {runs}, and the backup is from {version}."
        raise _skew(message, "Set the image's tag in lifeboat_helm_values.")
    return chart


def choose(run: Run, helm: Helm, history: list[Json], archive_info: Json, running: str) -> Json:
    """Return the `version`, and the `revision` or the `chart` unless that is what is running. Raises LifeboatError."""
    version = archive_info.get("rancher_version")
    if revision := run.options["helm_revision"]:
        return {"version": _named_revision(helm, history, revision, version), "revision": revision, "chart": None}
    if not version:
        raise _skew("The backup's version of Rancher cannot be read.", "Set lifeboat_helm_revision.")
    for entry in reversed(history):
        is_good = entry["status"] in ("deployed", "superseded")
        if is_good and bare(image_version(helm.deployment(entry["revision"]))) == bare(version):
            stays = entry is history[-1] and bare(running) == bare(version)
            return {"version": version, "revision": None if stays else entry["revision"], "chart": None}
    chart = _from_chart(run, helm, version, archive_info.get("server_url"), not history)
    return {"version": version, "revision": None, "chart": chart}
