"""A Rancher management cluster on loopback: real Kubernetes and Helm, and stand-ins for what runs in pods."""

from tests.lab.rancher.api import Api, ApiError
from tests.lab.rancher.backup_operator import BackupOperator
from tests.lab.rancher.crds import NEW, OLD
from tests.lab.rancher.management import Management
from tests.lab.rancher.server import Rancher

__all__ = ["NEW", "OLD", "Api", "ApiError", "BackupOperator", "Management", "Rancher"]
