"""Clusters on systemd-nspawn hosts, reached over SSH. Needs root."""

from tests.lab.nspawn.lab import Lab

__all__ = ["Lab"]
