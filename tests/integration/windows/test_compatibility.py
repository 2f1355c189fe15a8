"""The tests run on pwsh 7, the hosts on Windows PowerShell 5.1."""

import re
from pathlib import Path

import pytest

CHECK = Path(__file__).with_name("newer_than_5.ps1")
SOURCES = sorted(Path(__file__).parents[3].glob("plugins/*/*.ps*1"))


@pytest.mark.parametrize("source", SOURCES, ids=lambda path: path.name)
def test_the_collection_uses_nothing_newer(powershell, source):
    defined = [name for path in SOURCES for name in re.findall(r"^function ([\w-]+)", path.read_text(), re.M)]
    assert powershell(CHECK, source.read_text(), defined) == []


@pytest.mark.parametrize(
    "text",
    [
        "$a ? 1 : 2",
        "$a ?? 1",
        "${a}?.b",
        "Get-Process && Get-Process",
        "Get-Process &",
        '"`u{41}"',
        "$IsWindows",
        "Test-Json x",
        "Sort-Object -Stable",
        "ForEach-Object -Parallel {}",
        "[IO.File]::Move($a, $b, $true)",
    ],
)
def test_the_check_notices(powershell, text):
    assert powershell(CHECK, text, [])
