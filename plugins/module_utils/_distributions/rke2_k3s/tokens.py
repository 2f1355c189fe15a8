"""Join tokens. Restored data brings back its own passwords and CA, which today's configuration may not fit."""

from __future__ import annotations

import csv
import hashlib
import json
import os
import re
import ssl

from ..._errors import LifeboatError
from ..._host import files
from ..._snapshot.bootstrap import split_token
from ..._types import Json

OVERRIDE = "zzz-lifeboat-token.yaml"
_OVERRIDE_TOKEN = "zzz-lifeboat.token"
_BOOTSTRAP_TOKEN = re.compile(r"[a-z0-9]{6}\.[a-z0-9]{16}")


def credentials(passwd: str, ca: bytes) -> Json:
    """What a cluster with this `cred/passwd` and `tls/server-ca.crt` admits. Secret."""
    passwords = {row[1]: row[0] for row in csv.reader(passwd.splitlines()) if len(row) > 1}
    if "server" not in passwords:
        raise LifeboatError("cred/passwd has no password for servers.", "Restore another snapshot.")
    chain = files.certificates_in(ca.decode(errors="replace"))
    # A lone certificate is hashed as a file. Of a chain it is the root, which comes last.
    hashed = [ssl.PEM_cert_to_DER_cert(pem) for pem in chain] if len(chain) > 1 else [ca]
    return {
        "server": passwords["server"],
        "node": passwords.get("node", passwords["server"]),
        "ca_hashes": [hashlib.sha256(each).hexdigest() for each in hashed],
    }


def full_token(admitted: Json, user: str) -> str:
    return f"K10{admitted['ca_hashes'][-1]}::{user}:{admitted[user]}"


def replacement(own: str | None, admitted: Json, role: str) -> str | None:
    """The token that a host needs in place of its configured one, or None if that still works."""
    ca_hash, password = split_token(own or "")
    # An agent with a bootstrap token goes on with its certificate, and is not to be given a lasting password.
    if not own or _BOOTSTRAP_TOKEN.fullmatch(password):
        return None
    known = password == admitted["server"] or (role == "agent" and password == admitted["node"])
    if known and ca_hash in ("", *admitted["ca_hashes"]):
        return None
    return full_token(admitted, "server" if role == "server" else "node")


def for_agent(admitted: Json, own: str | None) -> Json:
    """An agent is not sent the servers' password, unless it has it already."""
    has_it = own and split_token(own)[1] == admitted["server"]
    return {**admitted, "server": admitted["server" if has_it else "node"]}


def override_files(config_path: str, token: str | None, separator: str = "/") -> dict[str, str | None]:
    """Map each path to its text, or to None to remove it, in a safe order. A token-file beats even --token."""
    drop_in, token_file = (f"{config_path}.d{separator}{name}" for name in (OVERRIDE, _OVERRIDE_TOKEN))
    if not token:
        return {drop_in: None, token_file: None}
    comment = "# Written by lifeboat.kube: the restored cluster does not admit the token that is configured elsewhere."
    return {token_file: f"{token}\n", drop_in: f"{comment}\ntoken-file: {json.dumps(token_file)}\n"}


def override(config_path: str, token: str | None) -> None:
    for path, text in override_files(config_path, token).items():
        if text is None:
            files.remove(path)
        else:
            files.make_folder(os.path.dirname(path), 0o755)
            files.write_atomically(path, text.encode())
