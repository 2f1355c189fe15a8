"""What the checks need to know about a certificate."""

from __future__ import annotations

import calendar
from collections.abc import Iterable

from cryptography import x509
from cryptography.hazmat.primitives import hashes

from ...module_utils._types import Json


def describe(pems: Iterable[str]) -> list[Json]:
    """Leaves out what does not parse."""
    described = []
    for pem in pems:
        try:
            certificate = x509.load_pem_x509_certificate(pem.encode())
            names = certificate.subject.get_attributes_for_oid(x509.NameOID.COMMON_NAME)
        except ValueError:
            continue
        # The UTC property came with cryptography 42.
        expires = getattr(certificate, "not_valid_after_utc", None) or certificate.not_valid_after
        described.append(
            {
                "fingerprint": certificate.fingerprint(hashes.SHA256()).hex(),
                "name": str(names[0].value) if names else "",
                "expires": calendar.timegm(expires.timetuple()),
                "pem": pem,
            }
        )
    return described
