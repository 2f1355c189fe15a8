"""Throwaway certificate authorities."""

from __future__ import annotations

import datetime
import ipaddress
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from tests.lab.files import write


@dataclass(frozen=True)
class KeyPair:
    """In PEM. `cert` is a bare public key for a service account signer."""

    cert: str
    key: str

    def save(self, cert: Path, key: Path) -> None:
        write(cert, self.cert)
        write(key, self.key, 0o600)


class Authority:
    def __init__(self, name: str) -> None:
        self._key = ec.generate_private_key(ec.SECP256R1())
        self._name = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, name)])
        self.own = self._sign(self._name, self._key, [])

    def issue(self, name: str, *, serves: Sequence[str] = (), group: str = "", client: bool = True) -> KeyPair:
        """A certificate for a client, for a server at the names and addresses in `serves`, or for both."""
        subject = [x509.NameAttribute(NameOID.ORGANIZATION_NAME, group)] if group else []
        subject.append(x509.NameAttribute(NameOID.COMMON_NAME, name))
        usages = [ExtendedKeyUsageOID.CLIENT_AUTH] if client else []
        extensions: list[x509.ExtensionType] = []
        if serves:
            usages.append(ExtendedKeyUsageOID.SERVER_AUTH)
            extensions.append(x509.SubjectAlternativeName([_general_name(entry) for entry in serves]))
        extensions.append(x509.ExtendedKeyUsage(usages))
        return self._sign(x509.Name(subject), ec.generate_private_key(ec.SECP256R1()), extensions)

    def _sign(self, subject: x509.Name, key: ec.EllipticCurvePrivateKey, extra: list[x509.ExtensionType]) -> KeyPair:
        is_ca = key is self._key
        now = datetime.datetime.now(datetime.timezone.utc)
        usage = x509.KeyUsage(
            digital_signature=True,
            key_cert_sign=is_ca,
            crl_sign=is_ca,
            content_commitment=False,
            key_encipherment=False,
            data_encipherment=False,
            key_agreement=False,
            encipher_only=False,
            decipher_only=False,
        )
        builder = (
            x509.CertificateBuilder()
            .subject_name(subject)
            .issuer_name(self._name)
            .public_key(key.public_key())
            .serial_number(x509.random_serial_number())
            .not_valid_before(now - datetime.timedelta(hours=1))
            .not_valid_after(now + datetime.timedelta(days=3650))
            .add_extension(x509.BasicConstraints(ca=is_ca, path_length=None), critical=True)
            .add_extension(usage, critical=True)
        )
        # Python 3.13 refuses a chain without key identifiers.
        identifiers = [
            x509.SubjectKeyIdentifier.from_public_key(key.public_key()),
            x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key()),
        ]
        for extension in [*identifiers, *extra]:
            builder = builder.add_extension(extension, critical=False)
        cert = builder.sign(self._key, hashes.SHA256())
        return KeyPair(cert.public_bytes(serialization.Encoding.PEM).decode(), _pem(key))


def service_account_signer() -> KeyPair:
    """RSA, like kubeadm's sa.pub and sa.key."""
    key = rsa.generate_private_key(65537, 2048)
    public = key.public_key().public_bytes(serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo)
    return KeyPair(public.decode(), _pem(key))


def _pem(key: ec.EllipticCurvePrivateKey | rsa.RSAPrivateKey) -> str:
    return key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption()
    ).decode()


def _general_name(entry: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(entry))
    except ValueError:
        return x509.DNSName(entry)
