"""rke-etcd-backup: save, serve, download and delete snapshots below /backup."""

import argparse
import http.client
import os
import shutil
import socket
import ssl
import subprocess
import sys
import zipfile
import zlib
from pathlib import Path

from .bucket import Bucket

_ZIPS = not os.environ.get("LAB_NO_ZIP")
_PORT = 2379


def save(options):
    bare, archive, state = _paths(options.name)
    tls = [f"--{name}={getattr(options, name)}" for name in ("endpoints", "cacert", "cert", "key")]
    for words in (("endpoint", "health"), ("snapshot", "save", bare)):
        result = subprocess.run(["etcdctl", *tls, *words], capture_output=True, text=True, check=False)
        if result.returncode:
            raise OSError(f"exit status {result.returncode}: {result.stderr}")
    if _ZIPS:
        _zip(archive, [bare, *([state] if state.exists() else [])])
        bare.unlink()
        state.unlink(missing_ok=True)
    if options.s3_backup:
        _upload(options, archive if _ZIPS else bare)


def extract_state(options):
    if options.s3_backup:
        download(options)
    _, archive, state = _paths(os.path.basename(options.name))
    _unzip(archive, state, Path("/tmp/cluster.rkestate"))


def serve(options):
    bare, archive, _ = _paths(os.path.basename(options.name))
    if _ZIPS and archive.exists():
        _unzip(archive, bare, bare)
    bare.stat()
    tls = _tls(ssl.PROTOCOL_TLS_SERVER, options)
    tls.verify_mode = ssl.CERT_REQUIRED
    listener = socket.create_server(("", _PORT))
    print("Listening", file=sys.stderr)
    while True:
        connection, _ = listener.accept()
        connection.settimeout(2)
        try:
            # The API server keeps knocking, since this is etcd's port.
            with tls.wrap_socket(connection, server_side=True) as client:
                if client.recv(4096).startswith(b"GET "):
                    client.settimeout(60)
                    _send(client, bare)
        except OSError:
            connection.close()


def download(options):
    if options.s3_backup:
        _download_from_s3(options)
        return
    bare, _, _ = _paths(os.path.basename(options.name))
    tls = _tls(ssl.PROTOCOL_TLS_CLIENT, options)
    tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
    connection = http.client.HTTPSConnection(options.local_endpoint, _PORT, context=tls, timeout=60)
    connection.request("GET", "/snapshot")
    response = connection.getresponse()
    # In a folder that the hosts share, this empties the very file that is being sent.
    with bare.open("wb") as file:
        shutil.copyfileobj(response, file)
    if response.length:
        raise OSError("unexpected EOF")
    bare.chmod(0o600)


def clean_up(options):
    bare, archive, _ = _paths(options.name)
    if archive.exists():
        bare.unlink(missing_ok=True)
    elif options.s3_backup:
        bucket = _bucket(options)
        for key in bucket.keys(_key(options, options.name)):
            bucket.delete(key)


def _paths(name):
    return Path(f"/backup/{name}"), Path(f"/backup/{name}.zip"), Path(f"/etc/kubernetes/{name}.rkestate")


def _zip(archive, members):
    with zipfile.ZipFile(archive, "w") as target:
        for path in members:
            # Go writes 1970 into the DOS date, where it wraps around, and into an extra field.
            entry = zipfile.ZipInfo(str(path), (2098, 1, 1, 0, 0, 0))
            entry.extra, entry.external_attr = b"UT\x05\x00\x01\x00\x00\x00\x00", path.stat().st_mode << 16
            target.writestr(entry, path.read_bytes(), zipfile.ZIP_DEFLATED)
    archive.chmod(0o600)


def _unzip(archive, member, target):
    with zipfile.ZipFile(archive) as source:
        if str(member) not in source.namelist():
            raise OSError(f"File [{member}] not found in file [{archive}]")
        with source.open(str(member)) as content, target.open("wb") as file:
            shutil.copyfileobj(content, file)
    target.chmod(0o600)


def _send(client, path):
    with path.open("rb") as file:
        client.sendall(f"HTTP/1.1 200 OK\r\nContent-Length: {path.stat().st_size}\r\n\r\n".encode())
        while block := file.read(32768):
            client.sendall(block)


def _tls(protocol, options):
    context = ssl.SSLContext(protocol)
    context.load_verify_locations(options.cacert)
    context.load_cert_chain(options.cert, options.key)
    return context


def _bucket(options):
    return Bucket(options.s3_endpoint, options.s3_bucketName, options.s3_region, options.s3_endpoint_ca)


def _key(options, name):
    return f"{options.s3_folder}/{name}" if options.s3_folder else name


def _upload(options, path):
    bucket, key = _bucket(options), _key(options, path.name)
    try:
        if key not in bucket.keys(key) or bucket.is_versioned():
            bucket.put(key, path.read_bytes())
    except OSError as error:
        raise OSError(f"failed to upload etcd snapshot file: {error}") from None


def _download_from_s3(options):
    """The first object of that name with any one extension, or none. It replaces the local file."""
    bucket, wanted = _bucket(options), _key(options, options.name)
    key = next((key for key in bucket.keys(wanted) if os.path.splitext(key)[0] == wanted), None)
    if not key:
        raise OSError("failed to download s3 backup: no backups found")
    path = Path("/backup", os.path.basename(key))
    path.write_bytes(bucket.get(key))
    path.chmod(0o600)
    if _ZIPS and path.suffix == ".zip":
        _unzip(path, path.with_suffix(""), path.with_suffix(""))


_ACTIONS = {"save": save, "extractstatefile": extract_state, "serve": serve, "download": download, "delete": clean_up}


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("group", choices=["etcd-backup"])
    parser.add_argument("action", choices=_ACTIONS)
    for flag in ("name", "endpoints", "local-endpoint", "cacert", "cert", "key"):
        parser.add_argument(f"--{flag}")
    for flag in ("backup", "endpoint", "endpoint-ca", "bucketName", "region", "folder"):
        parser.add_argument(f"--s3-{flag}")
    for flag in ("once", "cleanup"):
        parser.add_argument(f"--{flag}", action="store_true")
    options = parser.parse_args()
    try:
        _ACTIONS[options.action](options)
    except FileNotFoundError as error:
        sys.exit(f'level=fatal msg="stat {error.filename}: no such file or directory"')
    except (OSError, http.client.HTTPException, zipfile.BadZipFile, zlib.error) as error:
        sys.exit(f'level=fatal msg="{" ".join(str(error).split())}"')


if __name__ == "__main__":
    main()
