"""How Rancher's program gets back to the version of its data. A restore does not change the image."""

from __future__ import annotations

import os
from urllib.parse import urlsplit

from ....module_utils._errors import LifeboatError
from ....module_utils._types import Json
from ..run import Run
from .helm import Helm, bare


def _skew(message: str, fix: str) -> LifeboatError:
    return LifeboatError(message, fix, "rancher_version")


def _named_revision(history: list[Json], revision: int, version: str | None) -> Json:
    entry = next((each for each in history if each["revision"] == revision), None)
    if not entry:
        raise _skew(f"The Helm release has no revision {revision}.", "Take lifeboat_helm_revision from `helm history`.")
    if version and bare(entry["app_version"]) != bare(version):
        message = f"Revision {revision} is Rancher {entry['app_version']}, and the backup is from {version}."
        raise _skew(message, "Drop lifeboat_helm_revision, or choose another backup.")
    return entry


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
    helm.install(chart, dry_run=True)
    return chart


def choose(run: Run, helm: Helm, history: list[Json], version: str | None, server_url: str | None) -> Json:
    """Return the `version`, and the `revision` or the `chart` unless it runs already. Raises LifeboatError."""
    if revision := run.options["helm_revision"]:
        entry = _named_revision(history, revision, version)
        return {"version": entry["app_version"], "revision": revision, "chart": None}
    if not version:
        raise _skew("The backup's version of Rancher cannot be read.", "Set lifeboat_helm_revision.")
    fitting = [
        each
        for each in history
        if bare(each["app_version"]) == bare(version) and each["status"] in ("deployed", "superseded")
    ]
    if not fitting:
        return {"version": version, "revision": None, "chart": _from_chart(run, helm, version, server_url, not history)}
    return {
        "version": version,
        "revision": None if fitting[-1] is history[-1] else fitting[-1]["revision"],
        "chart": None,
    }
