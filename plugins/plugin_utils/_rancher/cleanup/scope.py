"""What a plan confirms. It names no token or pod, so it stays the same while Rancher runs."""

from __future__ import annotations

from dataclasses import dataclass, field, fields

from ....module_utils._errors import LifeboatError
from ....module_utils._types import Json

# Raise it when a rule comes to match more: an older plan has not confirmed that.
RULES = 1


@dataclass
class Scope:
    # NAMESPACE/NAME of Rancher's own release and Deployment.
    server: str
    # They go with all that is in them.
    namespaces: set[str] = field(default_factory=set)
    # They go with all their objects.
    groups: set[str] = field(default_factory=set)
    # Other projects' CRDs that Rancher installed. They go unless someone else has objects of their group.
    borrowed: set[str] = field(default_factory=set)
    releases: set[str] = field(default_factory=set)
    keep: set[str] = field(default_factory=set)

    def freeze(self) -> Json:
        sets = {each.name: sorted(getattr(self, each.name)) for each in fields(self)[1:]}
        return {"rules": RULES, "server": self.server, **sets}

    @classmethod
    def thaw(cls, frozen: Json) -> Scope:
        if frozen["rules"] != RULES:
            message = "The plan was made by a release with other rules."
            raise LifeboatError(message, "Run without lifeboat_confirm for a new plan.")
        return cls(frozen["server"], **{each.name: set(frozen[each.name]) for each in fields(cls)[1:]})

    def inherit(self, frozen: Json) -> None:
        """An interrupted cleanup has deleted the owners that its namespaces were known by."""
        for name in ("namespaces", "groups", "borrowed", "releases"):
            getattr(self, name).update(frozen.get(name, []))
