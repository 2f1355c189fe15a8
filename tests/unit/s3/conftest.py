from tests.unit.s3.servers import canned, loopback_only  # noqa: F401
