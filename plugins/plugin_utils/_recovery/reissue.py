"""Signing a leaf certificate again, for a host's new name or address, or because it has run out. Its key stays."""

from __future__ import annotations

import base64
import contextlib
import datetime
import ipaddress
import re
from typing import Any

from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, rsa

from ...module_utils._errors import LifeboatError
from ...module_utils._host.files import certificates_in
from .succession import Substitution

_KEY = re.compile(r"-----BEGIN [A-Z ]*PRIVATE KEY-----[^-]+-----END [A-Z ]*PRIVATE KEY-----")
_EMBEDDED = re.compile(r"(?<=client-certificate-data: )[\w+/=]+")
_NOTICE = datetime.timedelta(days=14)
_LIFETIME = datetime.timedelta(days=365)


def _extension(certificate: x509.Certificate, kind: Any) -> Any:
    return next((each.value for each in certificate.extensions if isinstance(each.value, kind)), None)


def _is_authority(certificate: x509.Certificate) -> bool:
    return bool(getattr(_extension(certificate, x509.BasicConstraints), "ca", False))


def _public(key: Any) -> bytes:
    return bytes(key.public_bytes(serialization.Encoding.DER, serialization.PublicFormat.SubjectPublicKeyInfo))


def _load(pem: str) -> x509.Certificate | None:
    with contextlib.suppress(ValueError):
        return x509.load_pem_x509_certificate(pem.encode())
    return None


class Reissuer:
    def __init__(self, texts: list[str], substitution: Substitution, nodes: dict[str, str]) -> None:
        """texts are all of the bundle's files: often only one server has a CA's key. nodes maps old names to new."""
        self._texts = sorted({text for text in texts if "-----BEGIN" in text})
        self._substitution = substitution
        self._subjects = {f"system:node:{old}": f"system:node:{new}" for old, new in nodes.items()}
        self._signers: dict[x509.Certificate, Any] = {}

    def _signer(self, leaf: x509.Certificate) -> tuple[x509.Certificate, Any] | None:
        for authority in filter(None, (_load(pem) for text in self._texts for pem in certificates_in(text))):
            with contextlib.suppress(Exception):  # Any of four kinds means that it is not the issuer.
                leaf.verify_directly_issued_by(authority)
                if authority not in self._signers:
                    self._signers[authority] = self._key_of(authority)
                if self._signers[authority]:
                    return authority, self._signers[authority]
        return None

    def _key_of(self, authority: x509.Certificate) -> Any:
        for pem in (pem for text in self._texts for pem in _KEY.findall(text)):
            with contextlib.suppress(ValueError, TypeError, UnsupportedAlgorithm):
                key = serialization.load_pem_private_key(pem.encode(), None, unsafe_skip_rsa_key_validation=True)
                if _public(key.public_key()) == _public(authority.public_key()):
                    return key
        return None

    def _alternative_names(self, names: list[Any]) -> list[Any]:
        """An old name stays, as it may be an alias of the new host. An old address may be another's by now."""
        found: list[Any] = []
        for name in names:
            if isinstance(name, x509.IPAddress):
                found.append(x509.IPAddress(ipaddress.ip_address(self._substitution.of(str(name.value)))))
            else:
                found += [
                    name,
                    *([x509.DNSName(self._substitution.of(name.value))] if isinstance(name, x509.DNSName) else []),
                ]
        return list(dict.fromkeys(found))

    def _renewed(self, pem: str, path: str) -> str:
        leaf = _load(pem)
        if not leaf or _is_authority(leaf) or leaf.issuer == leaf.subject:
            return pem
        names = list(_extension(leaf, x509.SubjectAlternativeName) or [])
        new_names = self._alternative_names(names)
        subject = [
            x509.NameAttribute(each.oid, self._subjects.get(str(each.value), each.value)) for each in leaf.subject
        ]
        differs = set(new_names) != set(names) or subject != list(leaf.subject)
        now = datetime.datetime.now(datetime.timezone.utc)
        expires = getattr(leaf, "not_valid_after_utc", None) or leaf.not_valid_after.replace(tzinfo=now.tzinfo)
        signer = self._signer(leaf) if differs or expires < now + _NOTICE else None
        if not signer:
            if not differs:
                return pem
            message = f"{path} is for an old name or address, and the bundle lacks the key of its CA."
            raise LifeboatError(message, "Give the new hosts the old ones' names and addresses.", "bundle_mismatch")
        authority, key = signer
        builder = x509.CertificateBuilder(
            authority.subject, x509.Name(subject), leaf.public_key(), x509.random_serial_number()
        )
        # The new host's clock may lag.
        builder = builder.not_valid_before(now - datetime.timedelta(days=1)).not_valid_after(
            max(expires, now + _LIFETIME)
        )
        for each in leaf.extensions:
            is_names = isinstance(each.value, x509.SubjectAlternativeName)
            builder = builder.add_extension(
                x509.SubjectAlternativeName(new_names) if is_names else each.value, each.critical
            )
        digest = hashes.SHA256() if isinstance(key, (rsa.RSAPrivateKey, ec.EllipticCurvePrivateKey)) else None
        return builder.sign(key, digest).public_bytes(serialization.Encoding.PEM).decode().strip()

    def apply(self, text: str, path: str) -> str:
        """Renew the certificates in a PEM file or a kubeconfig. Raises LifeboatError."""

        def embedded(found: re.Match[str]) -> str:
            with contextlib.suppress(ValueError):
                return base64.b64encode(self.apply(base64.b64decode(found[0]).decode(), path).encode()).decode()
            return found[0]

        for pem in certificates_in(text):
            text = text.replace(pem, self._renewed(pem, path))
        return _EMBEDDED.sub(embedded, text)
