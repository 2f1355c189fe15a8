"""The signatures are data, and each is held to a sample line, to the reports behind it and to the manual."""

import re
from pathlib import Path

import pytest
import yaml
from ansible_collections.lifeboat.kube.plugins.plugin_utils._diagnosis import catalogue
from ansible_collections.lifeboat.kube.plugins.plugin_utils._diagnosis.advice import Advice
from ansible_collections.lifeboat.kube.plugins.plugin_utils._diagnosis.pasted import diagnose
from ansible_collections.lifeboat.kube.plugins.plugin_utils._diagnosis.sighting import Sighting

from .field_reports import CASES
from .samples import SAMPLES

ROOT = Path(__file__).resolve().parents[3]
SIGNATURES = catalogue.signatures()
# test_state.py has these.
ONLY_FROM_STATE = {"cluster_split", "host_unreadable", "rancher_manual_reset", "service_down", "walk_unfinished"}


@pytest.mark.parametrize("name", sorted(set(SIGNATURES) - ONLY_FROM_STATE))
def test_each_sample_gives_its_signature_and_each_alternative_has_a_sample(name):
    for line in SAMPLES[name]:
        found = diagnose(line)
        assert [each["id"] for each in found["causes"] + found["harmless"]] == [name], line
        assert not found["last_errors"]
    for phrases in SIGNATURES[name].match:
        assert any(all(phrase in line.lower() for phrase in phrases) for line in SAMPLES[name]), phrases


def test_the_data_is_whole():
    files = [path for path in Path(catalogue.__file__).with_name("signatures").iterdir() if path.stem != "marks"]
    assert sorted(entry["id"] for path in files for entry in yaml.safe_load(path.read_text())) == sorted(SIGNATURES)
    assert {name for name, each in SIGNATURES.items() if not each.match} == ONLY_FROM_STATE
    marks = {mark["name"] for mark in catalogue.rules()["marks"]}
    for name, each in SIGNATURES.items():
        assert each.kind in catalogue.KINDS and set(each.cleared_by) <= marks, name
        command = Advice(None, {}).command(Sighting(name, "a", "", ""))
        assert each.kind == "harmless" or (each.fix and command and "$" not in command), name


@pytest.mark.parametrize("case", [case for case, (_, name) in CASES.items() if name])
def test_a_reported_failure_has_its_signature(case):
    thread, name = CASES[case]
    assert thread in SIGNATURES[name].threads


def test_the_manual_lists_every_id_with_its_kind_and_the_reports_that_leave_no_message():
    manual = (ROOT / "docs/diagnose.md").read_text()
    rows = re.findall(r"^\| `(\w+)` \| (cause|symptom|aside|harmless) \|", manual, re.M)
    assert sorted(rows) == sorted((name, each.kind) for name, each in SIGNATURES.items())
    assert [thread for thread, name in CASES.values() if not name and thread not in manual] == []


@pytest.mark.parametrize(
    "line",
    [
        'level=debug msg="Error searching for wws in $PATH: exec: containerd-shim-wws-v1: executable file not found"',
        'level=info msg="tombstone file has been detected, removing data dir to rejoin the cluster"',
        'level=error msg="Shutdown request received: Managed etcd cluster membership has been reset, restart"',
        '{"level":"warn","msg":"rejected connection","remote-addr":"192.0.2.9:5123","error":"EOF"}',
        '{"level":"info","msg":"restoring snapshot","path":"/opt/rke/etcd-snapshots/daily"}',
    ],
)
def test_a_near_miss_is_nothing(line):
    found = diagnose(line)
    assert not found["causes"] and not found["last_errors"]
