"""The state's certificatesBundle, and which of its files each node gets."""

from __future__ import annotations

import base64
import datetime
import ipaddress
from collections.abc import Sequence

import yaml
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from tests.lab.rke1 import log
from tests.lab.rke1.cluster import ConfigFile, Node
from tests.lab.rke1.log import Failure

Entry = dict[str, str]
Bundle = dict[str, Entry]

SSL = "/etc/kubernetes/ssl"
CA, PROXY_CA = "kube-ca", "kube-apiserver-requestheader-ca"
PROXY_CLIENT, TOKEN_SIGNER = "kube-apiserver-proxy-client", "kube-service-account-token"
# Each client's user and group.
_CLIENTS = {
    "kube-controller-manager": ("system:kube-controller-manager", ""),
    "kube-scheduler": ("system:kube-scheduler", ""),
    "kube-proxy": ("system:kube-proxy", ""),
    "kube-node": ("system:node", "system:nodes"),
    "kube-admin": ("kube-admin", "system:masters"),
    TOKEN_SIGNER: (TOKEN_SIGNER, ""),
}
_ON_PLANES = ("kube-apiserver", TOKEN_SIGNER, "kube-controller-manager", "kube-scheduler", PROXY_CA, PROXY_CLIENT)
_SERVICE_NAMES = ("kubernetes", "kubernetes.default", "kubernetes.default.svc", "kubernetes.default.svc.cluster.local")


def cert_path(name: str) -> str:
    return f"{SSL}/{name}.pem"


def key_path(name: str) -> str:
    return f"{SSL}/{name}-key.pem"


def complete(before: Bundle, config: ConfigFile) -> Bundle:
    """Add what is missing, a CA too, and renew the server certificates whose hosts have changed."""
    members, planes = ([node for node in config.nodes if role in node.roles] for role in ("etcd", "controlplane"))
    bundle = {name: entry for name, entry in before.items() if not name.startswith("kube-etcd-")}

    def ensure(name: str, issuer: str | None, user: str, group: str = "", serves: Sequence[str] = ()) -> None:
        old = before.get(name)
        if old and _served_names(old) == set(serves):
            bundle[name] = old
            return
        log.info(f"[certificates] Generating {'CA kubernetes certificates' if name == CA else f'{name} certificate'}")
        # The token signer starts with the API server's key.
        donor = old or (bundle["kube-apiserver"] if name == TOKEN_SIGNER else None)
        key = _key(donor) if donor else rsa.generate_private_key(65537, 2048)
        bundle[name] = _entry(name, user, group, _sign(key, user, group, serves, issuer and bundle[issuer]), key)

    ensure(CA, None, CA)
    ensure(PROXY_CA, None, PROXY_CA)
    ensure("kube-apiserver", CA, "kube-apiserver", serves=_names_of(planes))
    ensure(PROXY_CLIENT, PROXY_CA, PROXY_CLIENT)
    for name, (user, group) in _CLIENTS.items():
        ensure(name, CA, user, group)
    for node in members:
        ensure(node.etcd_certificate, CA, "kube-etcd", serves=_names_of(members))
    return bundle


def validate(bundle: Bundle) -> None:
    now = datetime.datetime.now(datetime.timezone.utc)
    for name in sorted(set(bundle) - {TOKEN_SIGNER, PROXY_CA, "kube-admin"}):
        try:
            certificate = _certificate(bundle[name])
        except (KeyError, ValueError):
            problem = "is nil"
        else:
            if certificate.not_valid_before_utc <= now <= certificate.not_valid_after_utc:
                continue
            problem = "failed verification: x509: certificate has expired or is not yet valid"
        raise Failure(f"[etcd] Failed to restore etcd snapshot: invalid certs: Certificate [{name}] {problem}")


def environment(bundle: Bundle, node: Node) -> list[str]:
    """The files for `node`, as cert-deployer takes them. Only control planes get the CA's key."""
    is_plane = "controlplane" in node.roles
    wanted = [CA, "kube-proxy", "kube-node", *(_ON_PLANES if is_plane else ())]
    wanted += [name for name in bundle if name.startswith("kube-etcd-") and "etcd" in node.roles]
    variables = []
    for name in filter(bundle.get, wanted):
        entry = bundle[name]
        variables.append(f"{entry['envName']}={entry['certificatePEM']}")
        if name != CA or is_plane:
            variables.append(f"{entry['keyEnvName']}={entry['keyPEM']}")
        if entry["config"]:
            variables.append(f"{entry['configEnvName']}={entry['config']}")
    return variables


def admin_kubeconfig(bundle: Bundle, address: str) -> str:
    admin = bundle["kube-admin"]
    pems = (bundle[CA]["certificatePEM"], admin["certificatePEM"], admin["keyPEM"])
    return _kubeconfig("kube-admin", address, "-data", *(base64.b64encode(pem.encode()).decode() for pem in pems))


def _kubeconfig(name: str, address: str, suffix: str, ca: str, cert: str, key: str) -> str:
    user = f"{name}-local"
    server = {f"certificate-authority{suffix}": ca, "server": f"https://{address}:6443"}
    content = {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": "local", "cluster": server}],
        "contexts": [{"name": "local", "context": {"cluster": "local", "user": user}}],
        "current-context": "local",
        "users": [{"name": user, "user": {f"client-certificate{suffix}": cert, f"client-key{suffix}": key}}],
    }
    return yaml.safe_dump(content, sort_keys=False)


def _entry(name: str, user: str, group: str, certificate: x509.Certificate, key: rsa.RSAPrivateKey) -> Entry:
    variable, pem = name.upper().replace("-", "_"), serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption())
    has_config = name not in (CA, "kube-apiserver", TOKEN_SIGNER) and not name.startswith("kube-etcd-")
    paths = (cert_path(CA), cert_path(name), key_path(name))
    return {
        "certificatePEM": certificate.public_bytes(pem).decode(),
        "keyPEM": private.decode(),
        "config": _kubeconfig(name, "127.0.0.1", "", *paths) if has_config else "",
        "name": name,
        "commonName": user if name in _CLIENTS else f"system:{name}",
        "ouName": group,
        "envName": variable,
        "path": cert_path(name),
        "keyEnvName": f"{variable}_KEY",
        "keyPath": key_path(name),
        "configEnvName": f"KUBECFG_{variable}" if has_config else "",
        "configPath": f"{SSL}/kubecfg-{name}.yaml" if has_config else "",
    }


def _sign(
    key: rsa.RSAPrivateKey, user: str, group: str, serves: Sequence[str], issuer: Entry | None
) -> x509.Certificate:
    parts = [(NameOID.ORGANIZATION_NAME, group), (NameOID.COMMON_NAME, user)]
    subject = x509.Name([x509.NameAttribute(oid, value) for oid, value in parts if value])
    signer, now = _key(issuer) if issuer else key, datetime.datetime.now(datetime.timezone.utc)
    builder = x509.CertificateBuilder(
        issuer_name=_certificate(issuer).subject if issuer else subject,
        subject_name=subject,
        public_key=key.public_key(),
        serial_number=x509.random_serial_number(),
        not_valid_before=now - datetime.timedelta(minutes=1),
        not_valid_after=now + datetime.timedelta(days=3650),
    )
    # Signing, key encipherment and, for a CA, signing certificates.
    usage = x509.KeyUsage(True, False, True, False, False, not issuer, False, False, False)
    builder = builder.add_extension(usage, critical=True)
    if not issuer:
        builder = builder.add_extension(x509.BasicConstraints(ca=True, path_length=None), critical=True)
        builder = builder.add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
        return builder.sign(signer, hashes.SHA256())
    purposes = [ExtendedKeyUsageOID.CLIENT_AUTH, *([ExtendedKeyUsageOID.SERVER_AUTH] if serves else [])]
    extensions = [
        x509.ExtendedKeyUsage(purposes),
        x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key()),
    ]
    if serves:
        extensions.append(x509.SubjectAlternativeName([_general_name(name) for name in serves]))
    for extension in extensions:
        builder = builder.add_extension(extension, critical=False)
    return builder.sign(signer, hashes.SHA256())


def _names_of(nodes: Sequence[Node]) -> list[str]:
    own = [name for node in nodes for name in (node.address, node.internal_address, node.name)]
    return list(dict.fromkeys([*own, "127.0.0.1", "10.43.0.1", "localhost", *_SERVICE_NAMES]))


def _served_names(entry: Entry) -> set[str]:
    extensions = (extension.value for extension in _certificate(entry).extensions)
    return {str(name.value) for names in extensions if isinstance(names, x509.SubjectAlternativeName) for name in names}


def _general_name(name: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(name))
    except ValueError:
        return x509.DNSName(name)


def _certificate(entry: Entry) -> x509.Certificate:
    return x509.load_pem_x509_certificate(entry["certificatePEM"].encode())


def _key(entry: Entry) -> rsa.RSAPrivateKey:
    return serialization.load_pem_private_key(entry["keyPEM"].encode(), None, unsafe_skip_rsa_key_validation=True)
