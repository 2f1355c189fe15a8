"""The check, against MinIO."""

import json
import time
import types

import pytest
from ansible_collections.lifeboat.kube.plugins.module_utils._s3 import client, listing, refusals
from ansible_collections.lifeboat.kube.plugins.module_utils._s3.bucket import Bucket
from ansible_collections.lifeboat.kube.plugins.module_utils._s3.check import check

from tests.lab.minio import DOMAIN
from tests.lab.pki import Authority
from tests.unit.s3.servers import codes, failure


def allowing(server, *actions):
    statement = {"Effect": "Allow", "Action": [f"s3:{action}" for action in actions], "Resource": "arn:aws:s3:::*"}
    return server.temporary_keys(json.dumps({"Version": "2012-10-17", "Statement": [statement]}))


def expect(settings, code, fix):
    result = check(settings, write=True)
    assert (result["usable"], set(codes(result))) == (False, {code}), result
    assert fix in result["findings"][0]["fix"], result
    secrets = [settings.get(name) for name in ("access_key", "secret_key", "session_token")]
    assert not any(secret in json.dumps(result) for secret in [*filter(None, secrets), "hunter2"])


def test_a_good_bucket_and_a_write_test_that_leaves_nothing(minio, oracle, folder):
    result = check(minio.settings(endpoint_url=f"127.0.0.1:{minio.port}", insecure=True, prefix=folder), write=True)
    assert (result["usable"], result["write_tested"], result["findings"]) == (True, True, [])
    assert oracle.list_objects_v2(Bucket=minio.bucket, Prefix=folder)["KeyCount"] == 0


def test_odd_keys_over_several_pages(minio, oracle, folder, monkeypatch):
    monkeypatch.setattr(listing, "PAGE_SIZE", 3)
    names = sorted(["a b", "a+b", "a%2Fb", "é/日/🛟", "<&>\"'", "q?x=1#y", "~*(;:@$,", "tab\tbell\a", "sub/deep/x"])
    for key in (f"{folder}2/other", f"{folder}/marker/"):
        oracle.put_object(Bucket=minio.bucket, Key=key)
    bucket = Bucket(minio.settings(prefix=f"/{folder}//"))
    for name in names:
        bucket.put_bytes(bucket.key(name), name.encode())
    objects = check(minio.settings(prefix=folder), write=False)["objects"]
    assert [each["name"] for each in objects] == names
    for each in objects:
        theirs = oracle.get_object(Bucket=minio.bucket, Key=each["key"])
        assert theirs["Body"].read() == each["name"].encode() == bucket.get_bytes(each["key"], 100)
        facts = (theirs["ContentLength"], theirs["LastModified"].timestamp(), theirs["ETag"].strip('"'))
        assert (each["size"], each["modified"], each["etag"]) == facts
    assert [each["name"] for each in bucket.list(f"{folder}/sub")] == ["deep/x"]


@pytest.mark.parametrize(
    ("changes", "code", "fix"),
    [
        ({"bucket": "absent"}, "s3_bucket_missing", "bucket"),
        ({"access_key": "hunter2"}, "s3_denied", "access_key"),
        ({"secret_key": "hunter2"}, "s3_denied", "secret_key"),
        ({"session_token": "hunter2"}, "s3_denied", "session_token"),
        ({"access_key": None, "secret_key": None}, "s3_denied", "instance_profile"),
        ({"region": "us-east-1"}, "s3_region", "region to eu-test-1"),
        ({"aws_ca_bundle": None}, "s3_tls", "aws_ca_bundle"),
        ({"aws_ca_bundle": Authority("other").own.cert}, "s3_tls", "aws_ca_bundle"),
    ],
)
def test_one_wrong_option(secure, changes, code, fix):
    expect(secure.settings(**changes), code, fix)
    assert failure(Bucket(secure.settings(**changes)).head, "absent").code == code


def test_tls(minio, secure):
    leaf = (secure.root / "certs/public.crt").read_text()
    for changes in ({}, {"aws_ca_bundle": leaf}, {"aws_ca_bundle": None, "validate_certs": False}):
        result = check(secure.settings(endpoint_url=f"127.0.0.1:{secure.port}", **changes), write=True)
        assert (result["findings"], result["connection"]["region"]) == ([], "eu-test-1")
    expect(secure.settings(endpoint_url=f"http://127.0.0.1:{secure.port}"), "s3_tls", "https://")
    expect(minio.settings(endpoint_url=f"127.0.0.1:{minio.port}"), "s3_tls", "insecure")


def test_a_session_token(minio):
    keys = minio.temporary_keys()
    assert check(minio.settings(**keys), write=True)["findings"] == []
    expect(minio.settings(**{**keys, "session_token": None}), "s3_denied", "session_token")


def test_each_missing_permission_is_named(secure, folder):
    def fixes(*actions, write=True):
        result = check(secure.settings(prefix=folder, **allowing(secure, *actions)), write=write)
        return [(each["severity"], each["fix"].split()[1]) for each in result["findings"]]

    assert fixes("ListBucket", "GetObject", "PutObject") == [("warning", "s3:DeleteObject")]
    assert fixes("ListBucket", write=False) == [("blocker", "s3:GetObject")]
    assert fixes("GetObject") == [("blocker", "s3:ListBucket"), ("blocker", "s3:PutObject")]


def test_a_refusal_in_the_middle_of_a_body_is_not_taken_for_a_broken_connection(minio, secure):
    for server in (minio, secure):
        bucket = Bucket(server.settings(**allowing(server, "GetObject")))
        assert failure(bucket.put_bytes, "denied", bytes(15 << 20)).code == "s3_denied"


@pytest.mark.parametrize(("minutes", "severity", "text"), [(10, "warning", "ahead"), (-40, "blocker", "behind")])
def test_clock_skew(minio, monkeypatch, minutes, severity, text):
    for module in (client, refusals):
        monkeypatch.setattr(module, "time", types.SimpleNamespace(time=lambda: time.time() + minutes * 60))
    (finding,) = check(minio.settings(), write=True)["findings"]
    assert (finding["code"], finding["severity"]) == ("s3_clock_skew", severity)
    assert f"{abs(minutes)} min {text}" in finding["message"]


@pytest.mark.parametrize("name", ["minio", "secure"])
def test_a_proxy_and_dns_lookup(request, proxy, monkeypatch, name):
    server = request.getfixturevalue(name)
    settings = server.settings(endpoint_url=server.endpoint.replace("127.0.0.1", DOMAIN), bucket_lookup="dns")
    proxy.login = b"me:hunter2@/"
    expect({**settings, "proxy": proxy.url.replace("//", "//me:hunter2@")}, "s3_unreachable", "PASSWORD")
    monkeypatch.setenv(
        "HTTPS_PROXY" if server.ca_file else "http_proxy", proxy.url.replace("//", "//me:hunter2%40%2F@")
    )
    result = check(settings, write=True)
    assert (result["findings"], result["connection"]["proxy"]) == ([], proxy.url)
    assert all(f"{server.bucket}.{DOMAIN}:" in each.path for each in proxy.requests)
    if server.ca_file:
        expect({**settings, "bucket": "with.dot"}, "s3_tls", "bucket_lookup")
