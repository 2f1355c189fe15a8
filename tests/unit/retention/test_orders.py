"""Which host may prune what, from the evidence and from what the run's board says."""

import pytest
from ansible import constants
from ansible_collections.lifeboat.kube.plugins.module_utils._findings import blocker
from ansible_collections.lifeboat.kube.plugins.plugin_utils import _options
from ansible_collections.lifeboat.kube.plugins.plugin_utils._board import Board
from ansible_collections.lifeboat.kube.plugins.plugin_utils._retention import orders
from ansible_collections.lifeboat.kube.plugins.plugin_utils._runbooks.fleet import Fleet

from tests.unit.diagnosis.test_state import operation, server
from tests.unit.retention.shelf import NOW

HOSTS = ("s1", "s2", "s3")
COUNT = {"retain_count": dict.fromkeys(HOSTS, 3)}


@pytest.fixture
def nodes():
    found = {f"s{number}": server(number, members=(1, 2, 3)) for number in (1, 2, 3)}
    for node in found.values():
        node["private"]["storage"]["clock"] = NOW + 5
        node["private"]["layout"]["s3"] = {"endpoint_url": "s3.test", "bucket": "b", "prefix": "prod"}
    return found


@pytest.fixture
def board(tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "DEFAULT_LOCAL_TMP", str(tmp_path))
    return Board("run")


def request_with(by_host, variables=None, **changes):
    options, findings = _options.read(variables or {})
    fixed = {"run": "run", "runbook": "snapshot", "started": NOW, "check_mode": False, "hosts": dict(zip(HOSTS, HOSTS))}
    return {**fixed, "options": options, "findings": findings, "cluster_variables": by_host, **changes}


def parts(request, nodes):
    (situation,) = Fleet(request, nodes, []).situations
    return orders.planned(situation, situation.cluster.etcd_hosts)


def turn(request, nodes, board, **urls):
    """The hosts in urls have saved."""
    for host, url in urls.items():
        board.put("step", {"result": {"path": "new", "url": url}}, f"save {host}")
    common = {"file_name": f"snapshot-s1-{NOW}", "origin": {"cluster": "ca"}}
    saves = {host: {**common, "s3_of": host, "retention": part} for host, part in parts(request, nodes).items()}
    return orders.Turn(request, board, saves)


def test_it_is_off_without_a_rule_and_for_rancher_s_snapshots(nodes):
    assert parts(request_with({"retain_count": {"elsewhere": 1}}), nodes) == {}
    assert parts(request_with(COUNT, runbook="rancher_cluster_snapshot"), nodes) == {}
    assert [part["hold"] for part in parts(request_with(COUNT), nodes).values()] == [None] * 3


@pytest.mark.parametrize(
    ("by_host", "variables"),
    [
        ({"retain_weekly": {"s1": "four"}}, {}),
        ({"retain_weekly": {"s1": 4, "s2": 5}}, {}),
        ({"retain_age": {"s1": 30}}, {}),
        ({"max_age": {"s1": "soon"}}, {}),
        ({}, {"lifeboat_retain_monthly": [4]}),
        ({}, {"lifeboat_retian_weekly": [4]}),
        ({}, {"lifeboat_snapshotname": ["hourly"]}),
        ({}, {"lifeboat_bundle_recipient": ["age1"]}),
    ],
)
def test_a_wrong_variable_holds_every_host(nodes, by_host, variables):
    planned = parts(request_with({**COUNT, **by_host}, variables), nodes)
    assert ["variables is wrong" in part["hold"][0] for part in planned.values()] == [True] * 3


def test_a_member_that_is_down_holds_the_others_only_if_it_alone_has_a_rule(nodes):
    del nodes["s3"]
    assert parts(request_with(COUNT), nodes)["s1"]["hold"] is None
    assert "s3 cannot be read" in parts(request_with({**COUNT, "retain_weekly": {"s3": 4}}), nodes)["s1"]["hold"][0]


def test_a_split_cluster_is_held(nodes):
    nodes["s3"]["private"]["state"] = server(3, members=(3,), cluster_id="other")["private"]["state"]
    assert "not one cluster" in parts(request_with(COUNT), nodes)["s1"]["hold"][0]


@pytest.mark.parametrize("offset", [-7200, 7200])
def test_a_host_whose_clock_disagrees_is_held_and_the_next_takes_the_bucket(nodes, board, offset):
    nodes["s1"]["private"]["storage"]["clock"] = NOW + offset
    found = turn(request_with(COUNT), nodes, board, s1="url", s2="url", s3="url")
    assert ("differ by 2 h" in found.hold("s1")[0], found.hold("s2"), found.steward("s3")) == (True, None, "s2")


def test_a_plan_that_is_open_in_one_journal_is_known_to_every_host(nodes):
    opened = operation("restore")
    opened["plan"].update(snapshot={"path": "/cache/snapshot", "reference": "s3://b/old", "sha256": "ab"}, members=[])
    nodes["s3"]["private"]["storage"]["journal"]["operations"] = [opened]
    sources = parts(request_with(COUNT), nodes)["s1"]["sources"]
    assert sources == [{"plan": "p-1", "names": ["snapshot", "old"], "sha256": "ab"}]


def test_the_first_host_whose_upload_was_read_back_prunes_the_bucket(nodes, board):
    found = turn(request_with(COUNT), nodes, board, s2=None, s3="url")
    assert ("no new, verified" in found.hold("s1")[0], found.hold("s2"), found.steward("s2")) == (True, None, "s3")
    order = found.order("s2", {"snapshot_dir": "/snapshots"})
    assert (order["peers"], order["time"], order["wary"]) == (["s3"], NOW, True)


def test_each_folder_of_a_bucket_has_its_own_host_however_it_is_spelt(nodes, board):
    nodes["s2"]["private"]["layout"]["s3"]["prefix"] = "/prod/"
    nodes["s3"]["private"]["layout"]["s3"]["prefix"] = "third"
    found = turn(request_with(COUNT), nodes, board, s1="url", s2="url", s3="url")
    assert [found.steward(host) for host in HOSTS] == ["s1", "s1", "s3"]


@pytest.mark.parametrize(("host", "is_held"), [("s3", True), ("", True), ("of-another-cluster", False)])
def test_a_failed_bundle_holds_its_own_cluster_also_in_check_mode(nodes, board, host, is_held):
    board.add_section("bundle", {}, findings=[blocker("bundle_failed", "", "", host)])
    assert bool(turn(request_with(COUNT, check_mode=True), nodes, board).hold("s1")) == is_held


def test_one_host_s_failed_deletion_does_not_hold_the_next(nodes, board):
    board.add_section(f"{orders.SECTION} s1", {}, findings=[blocker("retention_failed", "", "", "s1")])
    assert turn(request_with(COUNT), nodes, board, s2="url").hold("s2") is None


def test_a_bundle_that_was_asked_for_must_be_in_the_same_place(nodes, board):
    board.add_section("bundle", {"bundles": [{"host": "s2", "url": None}, {"host": "s3", "url": "url"}]})
    request = request_with({**COUNT, "bundle_recipients": {"s1": "age1"}})
    found = turn(request, nodes, board, s1="url", s2="url", s3="url")
    assert ("no recovery bundle" in found.hold("s1")[0], found.hold("s2"), found.steward("s2")) == (True, None, "s3")


def test_accepting_the_finding_lifts_the_guesses_and_no_hold(nodes, board):
    found = turn(request_with(COUNT, {"lifeboat_accept": ["retention_held"]}), nodes, board, s2="url")
    assert (found.order("s2", {"snapshot_dir": "/"})["wary"], bool(found.hold("s1"))) == (False, True)
