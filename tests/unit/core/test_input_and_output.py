import shlex

import pytest
from ansible_collections.lifeboat.kube.plugins.plugin_utils import _codes, _options
from ansible_collections.lifeboat.kube.plugins.plugin_utils._checks import hosts
from ansible_collections.lifeboat.kube.plugins.plugin_utils._evidence import loss
from ansible_collections.lifeboat.kube.plugins.plugin_utils._evidence.host import Host
from ansible_collections.lifeboat.kube.plugins.plugin_utils._output import command, page
from ansible_collections.lifeboat.kube.plugins.plugin_utils._output.plan import plan_lines


@pytest.mark.parametrize(
    ("name", "values", "expected"),
    [
        ("removed", ["cp2, cp3\r\n"], ["cp2", "cp3"]),
        ("removed", ["['cp2','cp3']"], ["cp2", "cp3"]),
        ("removed", [["cp3"], "cp2", None, ""], ["cp2", "cp3"]),
        ("accept", ["Version_Skew:CP1"], ["version_skew:CP1"]),
        ("confirm", [" RESTORE-1A\n"], "restore-1a"),
        ("confirm", [None], ""),
        ("confirm", [], None),
        ("snapshot", [""], None),
        ("snapshot", [20261225], "20261225"),
        ("timeout", ["60", 60], 60),
        ("max_unpacked_size", ["32 GiB"], 32 << 30),
    ],
)
def test_variables_are_read_as_people_type_them(name, values, expected):
    options, findings = _options.read({f"lifeboat_{name}": values})
    assert (options[name], findings) == (expected, [])


@pytest.mark.parametrize(
    ("name", "values", "hint"),
    [
        ("timeout", ["5m"], "seconds"),
        ("snapshot", ["a", "b"], "differs from host to host"),
        ("snapshot_name", ["../x"], "letters"),
        ("confirm", [True], "text"),
        ("max_unpacked_size", ["lots"], "32G"),
        ("accept", ["version_skw"], "Did you mean version_skew?"),
        ("accept", ["snapshot_corrupt"], "cannot be accepted"),
    ],
)
def test_a_bad_value_blocks_and_says_why(name, values, hint):
    (finding,) = _options.read({f"lifeboat_{name}": values})[1]
    assert (finding["code"], hint in finding["message"] + finding["fix"]) == ("variable_invalid", True)


def blocker(code, host):
    return {"code": code, "severity": "blocker", "host": host, "message": "<b>m</b>", "fix": "f"}


def test_accepting_is_by_code_and_host():
    findings = [blocker("version_skew", "a"), blocker("version_skew", "b"), blocker("member_running", "a")]
    settled = _codes.settle(findings, ["version_skew:a", "member_running"])
    assert _codes.blockers(settled) == findings[1:]


def test_the_printed_command_keeps_the_options_and_drops_check_mode_and_secrets():
    arguments = {"args": ["site.yml"], "inventory": ["my hosts"], "become": True, "check": True, "forks": 5}
    arguments["extra_vars"] = ["@vault.yml", "ansible_password=hunter2"]
    inline = {"ansible_password": "hunter2", "lifeboat_removed": ["a", "b"], "lifeboat_confirm": "old"}
    described = command.describe(arguments, {"forks": 5}, inline)
    assert shlex.split(command.render(described, {"lifeboat_snapshot": "/a b; reboot"})) == [
        *("ansible-playbook", "site.yml", "-i", "my hosts", "--become", "-e", "@vault.yml"),
        *("-e", "lifeboat_removed=a,b", "-e", '{"lifeboat_snapshot": "/a b; reboot"}'),
    ]
    assert "hunter2" not in str(described)
    assert described["withheld"] == ["-e ansible_password=..."]


def test_a_large_loss_still_fits_one_screen_and_routine_churn_stays_out():
    present = {f"/registry/pods/ns{n % 300}/{'p' * 200}{n}".encode(): (n, n, 1) for n in range(6000)}
    target = dict.fromkeys(list(present)[:3000], (1, 1, 1))
    target.update({f"/registry/secrets/ns{n}/s".encode(): (1, 1, 1) for n in range(50)})
    present.update({b"/registry/leases/kube-node-lease/w1": (1, 9, 9), b"/lifeboat/canary/x": (1, 1, 1)})
    summary = loss.compare(present, target, "/registry")
    assert [(summary[effect]["count"], summary[effect]["routine"]) for effect in loss.EFFECTS] == [
        (3000, 1),
        (50, 0),
        (2999, 0),
    ]

    parts = {f"cp{n}": {"role": "member"} for n in range(5)}
    plan = {
        "id": "undo-1",
        "runbook": "undo",
        "cluster": "c",
        "distribution": "kubeadm",
        "parts": parts,
        "outage": True,
    }
    plan.update(supersedes=None, snapshot=None, undoes="restore-1")
    decision = {"plan": plan, "resumed": False, "loss": summary, "agents": [f"w{n}" for n in range(500)]}
    lines = list(plan_lines(decision, 0))
    assert any("3000 pods in ns0, ns1, ns10 and 297 more" in line for line in lines)
    assert len(lines) <= 30
    assert max(map(len, lines)) <= 120


def test_text_stays_text_in_the_page():
    report = {"runbook": "restore", "outcome": "blocked", "clusters": [], "findings": [blocker("x", "<script>")]}
    html = page.render(report)
    assert ("<script>" in html, "&lt;b&gt;m" in html) == (False, True)


def test_the_printed_command_repeats_a_kubeconfigs_path_but_not_its_content():
    shown = [
        command.describe({}, {}, {"lifeboat_kubeconfig": value})["variables"]
        for value in ("local.yaml", "users:\n- token: x", '{"users": []}', {"users": []})
    ]
    assert shown == [{"lifeboat_kubeconfig": "local.yaml"}, {}, {}, {}]


def test_a_play_without_etcd_blames_moved_manifests_only_if_every_host_was_read():
    read, unread = Host("w1", "w1", {"private": {"layout": {"distribution": None}}}), Host("cp1", "cp1", {})
    assert "manifests were moved" in hosts.without_etcd([read])["fix"]
    assert hosts.without_etcd([read, unread])["fix"].startswith("Correct the hosts that cannot be read")
