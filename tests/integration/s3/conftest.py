import re

import pytest

from tests.integration.s3.proxy import Proxy
from tests.lab.minio import Minio
from tests.unit.s3.servers import loopback_only, serving  # noqa: F401


@pytest.fixture(scope="session")
def minio(tmp_path_factory):
    with Minio(tmp_path_factory.mktemp("minio")) as server:
        yield server


@pytest.fixture(scope="session")
def secure(tmp_path_factory):
    with Minio(tmp_path_factory.mktemp("minio"), tls=True, region="eu-test-1") as server:
        yield server


@pytest.fixture(scope="session")
def oracle(minio):
    return minio.client()


@pytest.fixture
def folder(request):
    """Each test's own part of the shared bucket."""
    return re.sub(r"\W", "_", request.node.name)


@pytest.fixture
def proxy():
    proxy = Proxy()
    with serving(proxy.answer) as server:
        proxy.url, proxy.requests = server.url, server.requests
        yield proxy
