"""What the options mean. Nothing here sends a request."""

import base64

import pytest
from ansible_collections.lifeboat.kube.plugins.module_utils._s3 import settings
from ansible_collections.lifeboat.kube.plugins.module_utils._s3.bucket import Bucket

from tests.lab.pki import Authority
from tests.unit.s3.servers import failure


def route(**options):
    parsed = settings.parse({**dict.fromkeys(settings.OPTIONS), "bucket": "etcd", "validate_certs": False, **options})
    return parsed.route(parsed.region or "us-east-1")


@pytest.mark.parametrize(
    ("options", "url"),
    [
        ({}, "https://etcd.s3.amazonaws.com"),
        ({"region": "eu-west-1"}, "https://etcd.s3.eu-west-1.amazonaws.com"),
        ({"region": "cn-north-1"}, "https://etcd.s3.cn-north-1.amazonaws.com.cn"),
        ({"region": "other.test"}, "https://etcd.s3.amazonaws.com"),
        ({"bucket": "a.b"}, "https://s3.amazonaws.com"),
        ({"bucket": "a.b", "insecure": True}, "http://a.b.s3.amazonaws.com"),
        ({"bucket_lookup": "Path"}, "https://s3.amazonaws.com"),
        ({"endpoint_url": "s3-fips.us-east-2.amazonaws.com"}, "https://etcd.s3-fips.us-east-2.amazonaws.com"),
        ({"endpoint_url": "storage.googleapis.com"}, "https://etcd.storage.googleapis.com"),
        ({"endpoint_url": " S3.test:443/ "}, "https://s3.test"),
        ({"endpoint_url": "s3.test:9000", "insecure": "yes"}, "http://s3.test:9000"),
        ({"endpoint_url": "s3.test", "insecure": "false"}, "https://s3.test"),
        ({"endpoint_url": "https://s3.test:80", "insecure": True}, "https://s3.test:80"),
        ({"endpoint_url": "s3.test", "bucket_lookup": "dns"}, "https://etcd.s3.test"),
        ({"endpoint_url": "http://[::1]:9000"}, "http://[::1]:9000"),
    ],
)
def test_the_host_that_is_asked(options, url):
    assert route(**options)[0].url == url


@pytest.mark.parametrize("host", ["s3.{}", "s3-{}", "s3.dualstack.{}", "bucket.vpce-1a-2b.s3.{}.vpce"])
def test_an_aws_host_names_its_region(host):
    options = {"bucket": "etcd", "endpoint_url": f"http://{host.format('us-gov-west-1')}.amazonaws.com"}
    assert settings.parse(options).region == "us-gov-west-1"


@pytest.mark.parametrize(("prefix", "key"), [(None, "x"), ("/", "x"), ("/a//b/", "a/b/x"), ("./a", "a/x"), (7, "7/x")])
def test_the_prefix_is_a_folder(prefix, key):
    bucket = Bucket({"bucket": "etcd", "prefix": prefix, "insecure": True})
    assert bucket.url(bucket.key("x")) == f"s3://etcd/{key}"


@pytest.mark.parametrize("options", [{}, {"bucket": None}, {"bucket": " "}])
def test_no_bucket(options):
    assert failure(Bucket, options).code == "s3_bucket_empty"


@pytest.mark.parametrize(
    ("option", "value"),
    [
        *(("bucket", name) for name in ("s3://etcd", "etcd/prod", "ab", "a..b", "192.0.2.1", ["etcd"])),
        *(("endpoint_url", url) for url in ("ftp://a", "a/etcd", "a:port", "a:0", "a b", "::1", "a..b", "https://")),
        ("endpoint_url", "https://user:hunter2@s3.test"),
        *(("proxy", url) for url in ("socks5://u:hunter2@p", "https://u:hunter2@p", "u:hunter2", "u:hunter2@p:x")),
        *(("timeout", value) for value in (0, "5m", "nan", "inf")),
        *(("aws_ca_bundle", value) for value in ("/absent", "hunter2", "/", "-----BEGIN PRIVATE KEY-----hunter2")),
        ("aws_ca_bundle", "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----"),
        ("prefix", "a/../b"),
        ("region", "eu west"),
        ("bucket_lookup", "dns"),
        ("bucket_lookup", "virtual"),
        ("insecure", "perhaps"),
        ("secret_key", ""),
        ("access_key", None),
        ("session_token", "hunter2\nhunter2"),
    ],
)
def test_a_bad_option_is_named_and_no_secret_is(option, value):
    good = {"bucket": "etcd", "endpoint_url": "127.0.0.1", "access_key": "hunter2", "secret_key": "hunter2"}
    error = failure(Bucket, {**good, "insecure": option != "aws_ca_bundle", option: value})
    assert (error.code, option in error.fix + error.message) == ("s3_settings_invalid", True)
    assert "hunter2" not in error.message + error.fix


def test_every_form_of_a_ca_bundle(tmp_path):
    one, two = Authority("one").own.cert, Authority("two").own.cert
    (tmp_path / "both of them").write_text(one + two)
    (tmp_path / "two").write_text(two)
    for bundle in (
        one + two,
        tmp_path / "both of them",
        base64.b64encode((one + two).encode()).decode(),
        base64.encodebytes((one + two).encode()).decode(),
        f"{base64.b64encode(one.encode()).decode()} {tmp_path / 'two'}",
    ):
        assert len(settings.parse({"bucket": "etcd", "aws_ca_bundle": bundle}).tls.get_ca_certs()) == 2


@pytest.mark.parametrize(
    ("endpoint", "no_proxy", "direct"),
    [
        ("s3.test", "", False),
        ("s3.test", "*", True),
        ("s3.test", "other, TEST", True),
        ("s3.test", ["other", "*.test"], True),
        ("s3.test", ".s3.test,3.test", False),
        ("s3.test", "s3.test:9000", False),
        ("s3.test:9000", "s3.test:9000", True),
        ("192.0.2.7", "test,192.0.2.0/24", True),
        ("192.0.2.7", "2.7,192.0.3.0/24,::/0", False),
        ("[2001:db8::1]", "2001:db8::1", True),
        ("[2001:db8::1]", "[2001:db8::1]:443", True),
    ],
)
def test_no_proxy(endpoint, no_proxy, direct):
    assert (route(endpoint_url=endpoint, proxy="proxy.test:3128", no_proxy=no_proxy)[1] is None) == direct


def test_the_proxy_variables(monkeypatch):
    for name, value in {"HTTPS_PROXY": "secure.test", "http_proxy": "plain.test", "NO_PROXY": "near.test"}.items():
        monkeypatch.setenv(name, value)

    def proxy(endpoint, **options):
        chosen = route(endpoint_url=endpoint, **options)[1]
        return chosen and chosen.endpoint.host

    assert [proxy("s3.test"), proxy("http://s3.test")] == ["secure.test", "plain.test"]
    assert [proxy("near.test"), proxy("127.0.0.1"), proxy("localhost"), proxy("s3.test", proxy="none")] == [None] * 4
    assert proxy("near.test", proxy="own.test") == "own.test"
