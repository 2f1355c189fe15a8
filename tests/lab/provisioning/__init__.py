"""Rancher's provisioning planner and rancher-system-agent, as stand-ins around the rke2 lab."""

from tests.lab.provisioning.provisioned import Provisioned

__all__ = ["Provisioned"]
