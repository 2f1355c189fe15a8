"""A Windows RKE2 agent on Linux: real pwsh and real processes behind a stand-in service manager."""

from tests.lab.windows.host import WindowsHost, pwsh

__all__ = ["WindowsHost", "pwsh"]
