"""The one key and certificate of a drill. They open nothing but its throw-away servers."""

from __future__ import annotations

import datetime
import ipaddress

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import NameOID

# A host's clock may be wrong, and the key is deleted within the run.
_SLACK = datetime.timedelta(days=3650)


def new() -> dict[str, str]:
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.timezone.utc)
    # An etcd with authentication on lets `root` read everything, and an API server that group.
    fields = {NameOID.ORGANIZATION_NAME: "system:masters", NameOID.COMMON_NAME: "root"}
    name = x509.Name([x509.NameAttribute(field, value) for field, value in fields.items()])
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number())
        .not_valid_before(now - _SLACK)
        .not_valid_after(now + _SLACK)
        .add_extension(x509.BasicConstraints(ca=True, path_length=0), critical=True)
        .add_extension(x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption())
    return {"crt": certificate.public_bytes(pem).decode(), "key": private.decode()}
