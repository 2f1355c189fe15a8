"""A Rancher management cluster on loopback: real Kubernetes and Helm, and stand-ins for what runs in pods."""

from tests.lab.rancher.api import Api, ApiError
from tests.lab.rancher.management import Management

__all__ = ["Api", "ApiError", "Management"]
