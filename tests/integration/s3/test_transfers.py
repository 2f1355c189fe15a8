"""Uploads and downloads, against MinIO, through a proxy that breaks them."""

import hashlib
import random
from dataclasses import replace

import pytest
from ansible_collections.lifeboat.kube.plugins.module_utils._s3 import writing
from ansible_collections.lifeboat.kube.plugins.module_utils._s3.bucket import Bucket

from tests.integration.s3.proxy import forward
from tests.unit.s3.servers import Reply, error, failure

MIB = 1 << 20
LARGE = random.Random(1).randbytes(6 * MIB)
SMALL = LARGE[:MIB]


def quiet(_):
    pass


def flipped(data):
    return bytes([data[0] ^ 1]) + data[1:]


def cut(request):
    return replace(forward(request), cut=100_000)


@pytest.fixture(autouse=True)
def smallest_parts(monkeypatch):
    monkeypatch.setattr(writing, "PART_SIZE", 5 * MIB)


@pytest.fixture
def bucket(minio, proxy):
    return Bucket(minio.settings(proxy=proxy.url))


@pytest.fixture
def upload(bucket, folder, tmp_path):
    def run(data):
        (tmp_path / "source").write_bytes(data)
        return bucket.upload(str(tmp_path / "source"), folder, {}, quiet)

    return run


@pytest.fixture
def store(minio, oracle, folder):
    return lambda data, **options: oracle.put_object(Bucket=minio.bucket, Key=folder, Body=data, **options)


@pytest.mark.parametrize("size", [0, 5 * MIB, 5 * MIB + 1])
def test_there_and_back(secure, folder, tmp_path, size):
    bucket, data, said = Bucket(secure.settings()), LARGE[:size], []
    facts = {"sha256": hashlib.sha256(data).hexdigest(), "size": size}
    (tmp_path / "source").write_bytes(data)
    assert bucket.upload(str(tmp_path / "source"), folder, {"Node": "cp1", "note": "é\n x"}, said.append) == facts
    theirs = secure.client().get_object(Bucket=secure.bucket, Key=folder)
    assert theirs["Body"].read() == data
    assert ("-" in theirs["ETag"]) == (size > 5 * MIB)

    found = bucket.head(folder)
    assert found["metadata"] == {"node": "cp1", "note": "é\n x", "lifeboat-sha256": facts["sha256"]}
    assert bucket.download(folder, str(tmp_path / "copy"), said.append, max_size=size) == {**found, **facts}
    assert ((tmp_path / "copy").read_bytes() == data, (tmp_path / "copy").stat().st_mode & 0o777) == (True, 0o600)
    assert not size or {f"{verb} 5.0 MiB of 5.0 MiB" for verb in ("uploaded", "verified", "downloaded")} < set(said)

    bucket.delete(folder)
    bucket.delete(folder)
    assert (bucket.head(folder), bucket.get_bytes(folder, 1)) == (None, None)
    assert failure(bucket.download, folder, str(tmp_path / "copy"), quiet).code == "snapshot_missing"


def test_an_upload_outlasts_a_failure_at_each_step(upload, proxy, minio, oracle, folder):
    proxy.fault("POST", "uploads", lambda _: error(503, "SlowDown"))
    proxy.fault("PUT", "partNumber=1", lambda request: request.rfile.read(MIB) and None)
    proxy.fault("POST", "uploadId", lambda request: request.read_body() and error(200, "InternalError"))
    # Completed, but the answer is lost.
    proxy.fault("POST", "uploadId", lambda request: forward(request) and None)
    proxy.fault("GET", folder, cut)
    upload(LARGE)
    assert [len(proxy.seen(method, folder)) for method in ("POST", "PUT", "GET")] == [5, 3, 2]
    assert oracle.get_object(Bucket=minio.bucket, Key=folder)["Body"].read() == LARGE


@pytest.mark.parametrize(
    ("method", "action", "code"),
    [
        ("PUT", lambda request: forward(request, flipped(request.read_body())), "s3_corrupt"),
        ("POST", lambda request: request.read_body() and error(200, "AccessDenied"), "s3_denied"),
    ],
)
def test_a_failed_upload_leaves_nothing(upload, bucket, proxy, minio, oracle, folder, method, action, code):
    proxy.fault(method, "uploadId", action)
    assert failure(upload, LARGE).code == code
    assert (len(proxy.seen("DELETE", "uploadId")), bucket.head(folder)) == (1, None)
    assert "Uploads" not in oracle.list_multipart_uploads(Bucket=minio.bucket, Prefix=folder)


def test_an_upload_that_is_only_acknowledged_fails(upload, proxy, store, folder):
    proxy.fault("PUT", folder, lambda request: request.read_body() and Reply(), times=2)
    assert failure(upload, SMALL).code == "s3_corrupt"
    store(flipped(SMALL))
    assert failure(upload, SMALL).code == "s3_corrupt"


@pytest.mark.parametrize("ignores_range", [False, True])
def test_a_download_resumes(bucket, proxy, store, folder, tmp_path, ignores_range):
    etag, first = store(SMALL)["ETag"], []
    proxy.fault("GET", folder, lambda request: first.append(request) or cut(request))
    proxy.fault("GET", folder, cut)
    if ignores_range:
        proxy.fault("GET", folder, lambda _: forward(first[0], b""))
    assert bucket.download(folder, str(tmp_path / "copy"), quiet)["sha256"] == hashlib.sha256(SMALL).hexdigest()
    assert (tmp_path / "copy").read_bytes() == SMALL
    asked = [(each.headers["range"], each.headers["if-match"]) for each in proxy.seen("GET", folder)]
    assert asked == [(None, etag), ("bytes=100000-", etag), ("bytes=200000-", etag)]


@pytest.mark.parametrize("story", ["damaged", "replaced", "too large"])
def test_a_failed_download_keeps_the_old_file(bucket, proxy, store, folder, tmp_path, story):
    store(
        flipped(SMALL) if story == "damaged" else SMALL, Metadata={"lifeboat-sha256": hashlib.sha256(SMALL).hexdigest()}
    )
    if story == "replaced":
        proxy.fault("GET", folder, lambda request: (cut(request), store(LARGE[-MIB:]))[0])
    (tmp_path / "copy").write_text("old")
    problem = failure(bucket.download, folder, str(tmp_path / "copy"), quiet, MIB - (story == "too large"))
    assert problem.code == ("snapshot_too_large" if story == "too large" else "s3_corrupt")
    assert story == "too large" or story in problem.message
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_download_outlasts_a_crash_of_the_server(minio, bucket, proxy, store, folder):
    def crash(request):
        reply = cut(request)
        minio.stop()
        return reply

    store(SMALL)
    proxy.fault("GET", folder, crash)
    proxy.fault("GET", folder, lambda _: minio.start())
    assert bucket.get_bytes(folder, MIB) == SMALL
