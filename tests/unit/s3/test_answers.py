"""Answers that MinIO does not give: AWS's, and those of things that are not S3."""

import json
import socket
import time

import pytest
from ansible_collections.lifeboat.kube.plugins.module_utils._s3 import failures
from ansible_collections.lifeboat.kube.plugins.module_utils._s3.bucket import Bucket
from ansible_collections.lifeboat.kube.plugins.module_utils._s3.check import check

from tests.unit.s3.servers import Reply, codes, error, failure

EMPTY = Reply(body=b"<ListBucketResult/>")


def regions(server):
    return [request.headers["authorization"].split("/")[2] for request in server.requests]


@pytest.mark.parametrize(
    ("reply", "code", "fix"),
    [
        (error(301, "PermanentRedirect", **{"x-amz-bucket-region": "eu-west-2"}), "s3_region", "region to eu-west-2"),
        (error(400, "ExpiredToken", "the-token is old"), "s3_denied", "session_token"),
        (error(403, "Odd", "the-id, the-secret\x7f"), "s3_denied", "s3:ListBucket"),
        (error(404, "NoSuchKey"), "s3_settings_invalid", "endpoint_url"),
        (error(501, "NotImplemented"), "s3_settings_invalid", "endpoint_url"),
        (Reply(200, b"<!DOCTYPE html><html>Log in</html>"), "s3_unreachable", "console"),
        (Reply(200, b"<ListAllMyBucketsResult/>"), "s3_unreachable", "bucket_lookup"),
        (Reply(404, b"\xff not found"), "s3_unreachable", "endpoint_url"),
    ],
)
def test_a_permanent_error_is_explained_at_once(canned, reply, code, fix):
    server = canned(reply)
    result = check(server.settings, write=True)
    assert (result["usable"], codes(result), len(server.requests)) == (False, [code], 1)
    assert fix in result["findings"][0]["fix"]
    assert "the-" not in json.dumps(result)


@pytest.mark.parametrize(
    "page", ["<IsTruncated>true</IsTruncated>", "<Contents><Key>a</Key></Contents>"], ids=["no token", "no size"]
)
def test_a_broken_listing_is_no_listing(canned, page):
    server = canned(Reply(body=f"<ListBucketResult>{page}</ListBucketResult>".encode()))
    assert codes(check(server.settings, write=False)) == ["s3_unreachable"]


def test_a_redirect_is_not_followed(canned):
    other = canned(EMPTY)
    server = canned(Reply(307, headers={"location": other.url}))
    assert (codes(check(server.settings, write=False)), other.requests) == (["s3_settings_invalid"], [])


def test_transient_errors_are_retried(canned):
    server = canned(error(503, "SlowDown"), None, Reply(502), Reply(body=EMPTY.body, cut=5), EMPTY)
    assert (Bucket(server.settings).list(), len(server.requests)) == ([], 5)


def test_retries_end(canned):
    problem = failure(Bucket({**canned(error(503, "SlowDown")).settings, "timeout": 0.2}).list)
    assert problem.code == "s3_unreachable"


def test_progress_renews_the_timeout(monkeypatch):
    clock = []
    monkeypatch.setattr(failures.time, "monotonic", lambda: 40 * len(clock))

    def attempt():
        clock.append(1)
        raise failures.Transient("Cut.", "")

    failure(failures.persist, attempt, 60, lambda: min(len(clock), 5))
    assert len(clock) == 7


def test_a_dead_and_a_silent_endpoint():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        settings = {"endpoint_url": f"127.0.0.1:{listener.getsockname()[1]}", "bucket": "etcd", "timeout": 0.1}
        (refused,) = check(settings, write=True)["findings"]
        listener.listen()
        (silent,) = check(settings, write=True)["findings"]
    assert (refused["code"], "refused" in refused["message"]) == ("s3_unreachable", True)
    assert (silent["code"], "silent" in silent["message"]) == ("s3_unreachable", True)


def test_an_unknown_name(monkeypatch):
    def unknown(*_):
        raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")

    monkeypatch.setattr(socket, "getaddrinfo", unknown)
    (finding,) = check({"endpoint_url": "http://s3.test", "bucket": "etcd"}, write=False)["findings"]
    assert (finding["code"], "resolve s3.test" in finding["message"]) == ("s3_unreachable", True)


@pytest.mark.parametrize(
    ("replies", "found"),
    [
        ([Reply(body=b"<LocationConstraint/>")], "us-east-1"),
        ([Reply(body=b"<LocationConstraint>EU</LocationConstraint>")], "eu-west-1"),
        ([error(501, "NotImplemented")], "us-east-1"),
        ([error(400, "AuthorizationHeaderMalformed", more="<Region>fr-par</Region>")], "fr-par"),
        ([error(403, "AccessDenied"), Reply(301, headers={"x-amz-bucket-region": "eu-west-3"})], "eu-west-3"),
    ],
)
def test_the_region_is_found(canned, replies, found):
    server = canned(*replies, EMPTY)
    assert Bucket({**server.settings, "region": None}).list() == []
    assert regions(server) == ["us-east-1"] * len(replies) + [found]


@pytest.mark.parametrize("key", ["", "/", "a/..", "."])
def test_a_key_never_addresses_the_bucket(canned, key):
    server = canned(Reply(204))
    assert (failure(Bucket(server.settings).delete, key).code, server.requests) == ("s3_settings_invalid", [])


def profile(name, seconds):
    expiry = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() + seconds))
    keys = {"AccessKeyId": name, "SecretAccessKey": "secret", "Token": "token", "Expiration": expiry}
    return [Reply(body=b"session"), Reply(body=b"role\n"), Reply(body=json.dumps(keys).encode())]


def test_the_instance_profile(canned, monkeypatch):
    service, server = canned(*profile("old", 100), *profile("new", 3600), Reply(404)), canned(EMPTY)
    monkeypatch.setenv("AWS_EC2_METADATA_SERVICE_ENDPOINT", service.url)
    keyless = {**server.settings, "access_key": None, "secret_key": None, "session_token": None}
    Bucket(keyless).list()
    Bucket({**server.settings, "instance_profile": True}).list()
    assert service.requests == []

    bucket = Bucket({**keyless, "instance_profile": True})
    for _ in range(3):
        bucket.list()
    used = [request.headers["authorization"].split("=")[1][:3] for request in server.requests[2:]]
    assert used == ["old", "new", "new"]
    assert [(each.command, each.headers["x-aws-ec2-metadata-token"]) for each in service.requests] == [
        ("PUT", None),
        ("GET", "session"),
        ("GET", "session"),
    ] * 2

    assert codes(check({**keyless, "instance_profile": True}, write=False)) == ["s3_denied"]
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    assert codes(check({**keyless, "instance_profile": True}, write=False)) == ["s3_denied"]
    assert len(service.requests) == 7
