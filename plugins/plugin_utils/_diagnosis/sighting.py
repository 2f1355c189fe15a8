"""One signature, seen on one host."""

from __future__ import annotations

from dataclasses import dataclass, field

from .catalogue import Signature, signatures


@dataclass
class Sighting:
    # None for an error that no signature knows.
    id: str | None
    host: str | None
    source: str
    # As it was found: not yet redacted.
    evidence: str
    count: int = 1
    first: float | None = None
    last: float | None = None
    address: str | None = None
    is_fatal: bool = False
    is_overcome: bool = False
    # Its signature is a cause, but here it follows from another.
    is_consequence: bool = False
    # How many lines follow it in its log.
    age: int = 0
    # For the placeholders of its command.
    values: dict[str, str] = field(default_factory=dict)

    @property
    def signature(self) -> Signature:
        return signatures()[str(self.id)]

    @property
    def kind(self) -> str:
        return "symptom" if self.is_consequence else self.signature.kind
