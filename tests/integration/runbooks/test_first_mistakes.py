"""What a new user gets wrong must be answered with what to do next."""


def said(run, code):
    return [f"{each['message']} {each['fix']}" for each in run.report["findings"] if each["code"] == code]


def test_each_is_answered(start):
    _, operator = start(members=1)
    operator.type(operator.command("snapshot", metrics_dir="False")).expect("saved")
    assert not (operator.folder / "False").exists()

    typed = ("-e", "snapshot=old", "-e", "LIFEBOAT_REMOVED=etcd1", "-e", "unrelated=1")
    run = operator.run("restore", *typed, confirm="false").expect("blocked", {"confirm_stale"})
    assert "takes a plan's id, not false" in said(run, "confirm_stale")[0]
    assert {text.split()[-1] for text in said(run, "variable_unknown")} == {"lifeboat_snapshot?", "lifeboat_removed?"}

    no_sudo = ("ansible_become=true", "ansible_become_user=nobody", "ansible_become_exe=/no/sudo")
    run = operator.run("preflight", "-e", " ".join(no_sudo))
    assert (run.outcome, "lifeboat_powered_off" in run.output) == ("blocked", False), run.output
    assert "sudo" in said(run, "host_unreadable")[0]
