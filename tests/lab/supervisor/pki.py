"""Certificates. A stem is a path without its .crt or .key."""

from __future__ import annotations

import ipaddress
import time
from collections.abc import Sequence
from datetime import datetime, timedelta, timezone
from pathlib import Path

from cryptography import x509
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from .node import write


def crt(stem: Path) -> Path:
    return Path(f"{stem}.crt")


def key(stem: Path) -> Path:
    return Path(f"{stem}.key")


def new_key() -> tuple[ec.EllipticCurvePrivateKey, bytes]:
    private = ec.generate_private_key(ec.SECP256R1())
    form = serialization.PrivateFormat.TraditionalOpenSSL
    return private, private.private_bytes(serialization.Encoding.PEM, form, serialization.NoEncryption())


def subject(name: str, group: str = "") -> x509.Name:
    groups = [x509.NameAttribute(NameOID.ORGANIZATION_NAME, group)] if group else []
    return x509.Name([*groups, x509.NameAttribute(NameOID.COMMON_NAME, name)])


def ensure_authority(stem: Path, name: str) -> None:
    if not (crt(stem).exists() and key(stem).exists()):
        private, pem = new_key()
        own = subject(f"{name}@{int(time.time())}")
        cert = _builder(own, private, is_ca=True).issuer_name(own).sign(private, hashes.SHA256())
        save(stem, cert.public_bytes(serialization.Encoding.PEM), pem)


def issue(authority: Path, name: x509.Name, hosts: Sequence[str] = ()) -> tuple[bytes, bytes]:
    """A certificate, followed by its CA's, and its key. With `hosts` it is good for a server too."""
    ca = crt(authority).read_bytes()
    signer = serialization.load_pem_private_key(key(authority).read_bytes(), None)
    private, pem = new_key()
    usages = [ExtendedKeyUsageOID.CLIENT_AUTH, *([ExtendedKeyUsageOID.SERVER_AUTH] if hosts else [])]
    builder = _builder(name, private, is_ca=False).issuer_name(x509.load_pem_x509_certificate(ca).subject)
    builder = builder.add_extension(x509.ExtendedKeyUsage(usages), critical=False)
    identifier = x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key())  # type: ignore[arg-type]
    builder = builder.add_extension(identifier, critical=False)
    if hosts:
        builder = builder.add_extension(x509.SubjectAlternativeName(map(_host, hosts)), critical=False)
    cert = builder.sign(signer, hashes.SHA256())  # type: ignore[arg-type]
    return cert.public_bytes(serialization.Encoding.PEM) + ca, pem


def ensure_leaf(stem: Path, authority: Path, name: x509.Name, hosts: Sequence[str] = ()) -> None:
    """Issue a certificate unless the present one still matches its CA and its hosts."""
    try:
        cert = x509.load_pem_x509_certificate(crt(stem).read_bytes())
        cert.verify_directly_issued_by(x509.load_pem_x509_certificate(crt(authority).read_bytes()))
        names = cert.extensions.get_extension_for_class(x509.SubjectAlternativeName).value if hosts else ()
        if key(stem).exists() and set(map(_host, hosts)) <= set(names):
            return
    except (OSError, ValueError, InvalidSignature):
        pass
    save(stem, *issue(authority, name, hosts))


def save(stem: Path, cert: str | bytes, private: str | bytes) -> None:
    write(key(stem), private)
    write(crt(stem), cert, 0o644)


def _builder(name: x509.Name, private: ec.EllipticCurvePrivateKey, is_ca: bool) -> x509.CertificateBuilder:
    now = datetime.now(timezone.utc)
    return (
        x509.CertificateBuilder()
        .subject_name(name)
        .public_key(private.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(now - timedelta(hours=1))
        .not_valid_after(now + timedelta(days=3650 if is_ca else 365))
        .add_extension(x509.BasicConstraints(ca=is_ca, path_length=None), critical=True)
        .add_extension(x509.KeyUsage(True, False, True, False, False, is_ca, False, False, False), critical=True)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(private.public_key()), critical=False)
    )


def _host(name: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(name))
    except ValueError:
        return x509.DNSName(name)
