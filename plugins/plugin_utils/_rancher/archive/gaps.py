"""What a restore will need, and the archive lacks."""

from __future__ import annotations

from collections.abc import Iterator

from ....module_utils._findings import Finding, warning
from ..._output.text import some
from .contents import MACHINES, SETTINGS, Contents, Key

_FULL = "Take the backup with rancher-resource-set-full."
MACHINES_FIX = "Install the rancher-backup chart that goes with this Rancher: another asks for another Cluster API."


def _lacks(what: str, fix: str) -> Finding:
    return warning("archive_incomplete", f"The archive {what}.", fix)


def gaps(contents: Contents, orphans: set[Key], has_key: bool) -> Iterator[tuple[str, Finding]]:
    """Each with its word for `missing`."""
    if contents.filters is None:
        what = "has no filters/filters.json, so the operator neither stops Rancher nor prunes"
        yield "filters.json", _lacks(what, "Use the operator's own file.")
    if "secrets" not in contents.names:
        yield "secrets", _lacks("has no Secrets, so no cluster's token or plan comes back", _FULL)
    if "server-version" not in contents.settings and SETTINGS not in contents.unread:
        yield "settings", _lacks("does not say which Rancher version it is of", _FULL)
    if contents.unread and not has_key:
        message = f"The archive's {some(sorted(contents.unread), 3)} are encrypted, and were not read."
        yield "encryption_config", warning("archive_encrypted", message, "Give its encryption configuration.")
    if contents.provisioned and MACHINES not in contents.names:
        what = f"has provisioned clusters ({some(sorted(contents.provisioned), 3)}) and no Machines"
        yield "machines", _lacks(what, MACHINES_FIX)
    if orphans:
        names = some(sorted("/".join(filter(None, key)) for key in orphans), 3)
        what = f"lacks the owners of objects that a restore will therefore leave out: {names}"
        yield (
            "owners",
            _lacks(what, "Label the owners resources.cattle.io/backup=true, or add them to the ResourceSet."),
        )
    if contents.skipped:
        what = f"has objects that a restore skips and prunes, as their path has 'filters': {some(contents.skipped, 3)}"
        yield "skipped", _lacks(what, "Export them with kubectl, and apply them after a restore.")
