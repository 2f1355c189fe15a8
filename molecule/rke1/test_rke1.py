"""One story, by hand and by the runbooks in turn: each test starts from what the one before it left."""

import json
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.support.modules import codes
from tests.support.rke1 import SNAPSHOTS, Rke1
from tests.support.rke1_links import ARRANGEMENTS, arrange

NFS = "/mnt/nfs/$(hostname)"


@pytest.fixture(scope="module")
def cluster(lab, tmp_path_factory):
    return Rke1(lab, tmp_path_factory.mktemp("rke"))


@pytest.fixture
def operator(cluster, tmp_path):
    return cluster.operator(tmp_path)


@pytest.fixture(scope="module")
def story():
    return SimpleNamespace()


def by_hand(cluster, name, code, version=None):
    result = cluster.rke("etcd", "snapshot-restore", "--name", name, version=version)
    assert result.code == code, result.output
    return result.output


def has_data(cluster):
    return [bool(found) for found in cluster.on(cluster.members, "ls /var/lib/etcd")]


def test_snapshot_dir_info_blocks_exactly_what_a_container_cannot_read(cluster, operator):
    roots = {name: f"/srv/links/{number}" for number, name in enumerate(ARRANGEMENTS)}
    image = cluster.lab.run("r1", "docker images --format '{{.Repository}}:{{.Tag}}' | grep rke-tools").strip()
    cluster.lab.run("r1", "; ".join(arrange(name, root) for name, root in roots.items()))
    binds = " ".join(f"-v {root}/opt/rke/:{root}/opt/rke/" for root in roots.values())
    script = "ls /srv/links/*/opt/rke/etcd-snapshots/probe"
    seen = cluster.lab.run("r1", f"docker run --rm --network none --entrypoint sh {binds} {image} -c '{script}'")
    task = {"path": "{{ item }}/opt/rke/etcd-snapshots", "distribution": "rke1"}
    results = operator.folder / "results.json"
    tasks = [
        {"lifeboat.kube.snapshot_dir_info": task, "loop": list(roots.values()), "register": "all"},
        {"copy": {"content": "{{ all.results }}", "dest": str(results)}, "delegate_to": "localhost"},
    ]
    (operator.folder / "play.yml").write_text(json.dumps([{"hosts": "r1", "gather_facts": False, "tasks": tasks}]))
    run = operator.type(["ansible-playbook", "-i", str(operator.inventory), "play.yml"])
    assert run.code == 0, run.output
    for (name, root), result in zip(roots.items(), json.loads(results.read_text())):
        is_blocked = ("snapshot_dir_symlink", "blocker") in codes(result)
        assert (f"{root}/" in seen) == ARRANGEMENTS[name][0] == (not is_blocked), name


def test_a_linked_folder_saves_well_and_the_runbook_warns(cluster, operator, story, tmp_path):
    cluster.on(cluster.members, f"mkdir -p {NFS} /opt/rke && ln -s {NFS} {SNAPSHOTS}")
    cluster.write("before")
    # With no inventory, Ansible logs in as cluster.yml says.
    cluster.on(cluster.hosts, "echo 'rke ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/rke")
    operator.inventory = None
    operator.environment.update(ANSIBLE_HOST_KEY_CHECKING="false", ANSIBLE_PIPELINING="true")
    operator.environment["ANSIBLE_SSH_COMMON_ARGS"] = "-F /dev/null -o UserKnownHostsFile=/dev/null"
    with cluster.s3(tmp_path / "minio", folder="prod") as minio:
        run = operator.run("snapshot", "--become", rke_config=cluster.config, snapshot_name="nightly").expect("saved")
        story.name = Path(run.report["saved"][0]["path"]).stem
        manifest = f"prod/.metadata/{story.name}.zip.manifest.json"
        assert cluster.keys_in(minio) == [manifest, f"prod/{story.name}.zip"]
    assert [(each["host"], bool(each["url"])) for each in run.report["saved"]] == [("r1", True), ("r2", False)]
    assert "snapshot_dir_symlink" in run.codes("warning")
    cluster.write("after")


def test_by_hand_a_renamed_zip_fails_and_costs_the_state_file(cluster, story):
    cluster.lab.run("r1", f"cp {NFS}/{story.name}.zip {NFS}/renamed.zip")
    assert "File [/backup/renamed] not found in file [/backup/renamed.zip]" in by_hand(cluster, "renamed", code=1)
    assert json.loads(cluster.state.read_text())["currentState"] == {}


def test_by_hand_the_link_stops_a_restore_halfway(cluster, story):
    assert "etcd snapshots are not consistent" in by_hand(cluster, story.name, code=1)
    containers = cluster.containers("r1")
    assert (containers["etcd"], containers["etcd-checksum-checker"]) == ("exited", "exited")


def test_the_runbook_lists_every_trap_before_rke_runs(cluster, operator):
    state = cluster.state.read_text()
    cluster.state.write_text(state[:-9])
    cluster.lab.run("r1", f"python3 -m zipfile -e {NFS}/renamed.zip /root/bare && mv /root/bare/backup/* /root/bare.db")
    cluster.lab.run("r2", f"ln -sfn /mnt/nfs/r1 {SNAPSHOTS}")
    cluster.lab.run("r3", "gpasswd --delete rke docker")
    run = operator.run("preflight", rke_config=cluster.config, snapshot="/root/bare.db")
    run.expect("blocked", {"snapshot_dir_symlink", "rke_shared_folder", "rke_host_dropped", "rke_state_unusable"})
    assert "rke_checksum_container" in run.codes("info")
    assert [each["host"] for each in run.findings("blocker") if each["code"] == "rke_host_dropped"] == ["r3"]
    cluster.state.write_text(state)
    cluster.lab.run("r2", f"ln -sfn {NFS} {SNAPSHOTS}")
    cluster.lab.run("r3", "gpasswd --add rke docker")


def test_by_hand_with_an_old_release_the_link_costs_the_cluster(cluster, story):
    # That release knows no zips, but the last attempt has left the snapshot unzipped.
    cluster.lab.run("r1", "docker rm etcd-checksum-checker")
    assert f"{story.name}: no such file or directory" in by_hand(cluster, story.name, code=1, version="v0.2.4")
    assert has_data(cluster) == [False, False]


def test_the_runbook_brings_it_back_through_a_bind_mount(cluster, operator, tmp_path):
    cluster.lab.run("r1", "docker create --name etcd-checksum-checker $(docker images -q | head -1) false")
    cluster.state.unlink()
    files = cluster.on(cluster.members, f"cd {SNAPSHOTS}/ && sha256sum *")
    with cluster.s3(tmp_path / "minio", folder="prod") as minio:
        cluster.s3_call(minio, "put_object", Key="prod/renamed-2.zip", Body="another snapshot")
        plan = operator.run("restore", rke_config=cluster.config, snapshot="renamed.zip", rke_bind_mount="yes")
        traps = {"rke_zip_renamed", "rke_name_suffix", "rke_checksum_container", "rke_state_unusable"}
        assert traps <= plan.expect("planned").codes("info")
        assert "bind mount of /mnt/nfs/r2" in plan.output
        operator.kill_at(plan.printed_command, "building the cluster")
        restored = operator.type([*plan.printed_command, "-vvv"]).expect("restored")
        assert cluster.keys_in(minio) == ["prod/renamed-2.zip"]
    assert "attaching to the `rke` of an earlier run" in restored.output
    assert [each for each in ("PRIVATE KEY", minio.secret_key, minio.access_key) if each in restored.output] == []
    assert cluster.read() == "before"

    cluster.lab.power_off("r2")
    cluster.lab.power_on("r2")
    cluster.lab.run("r2", "systemctl start docker")  # The mount comes before it.
    assert cluster.on(cluster.members, f"mountpoint -q {SNAPSHOTS} && cd {SNAPSHOTS} && sha256sum *") == files


def test_a_host_that_is_dropped_after_the_plan_stops_rke_before_the_wipe(cluster, operator, story):
    cluster.write("after")
    state = cluster.state.read_text()
    command = operator.run("restore", rke_config=cluster.config, snapshot=story.name).expect("planned").printed_command
    operator.kill_at(command, "Step 3, copy the data")
    cluster.write("while the plan lay open")
    process = operator.start_until(command, "Step 3, take a safety snapshot")
    cluster.lab.run("r3", "gpasswd --delete rke docker")
    failed = operator.finish(process).expect("failed", {"rke_host_dropped"})
    cluster.lab.run("r3", "gpasswd --add rke docker")
    assert "rke" in {cause["source"] for cause in failed.report["diagnosis"]["causes"]}, failed.output
    assert (cluster.read(), cluster.state.read_text()) == ("while the plan lay open", state)

    kept = operator.type(failed.printed_command).expect("restored").report["kept"]
    assert (cluster.read(), Path(kept["controller"]).read_text()) == ("before", state)
    cluster.lab.run("r1", f"cd {kept['r1']} && ls etcd/member/snap/db kubernetes/ssl/kube-ca.pem cluster.rkestate")
    safety = failed.report["safety_snapshot"]
    cluster.lab.run(safety["host"], f"grep -q 'while the plan lay open' {safety['path']}")
    operator.run("verify").expect("verified")
    operator.apply("purge").expect("purged")
    assert (
        cluster.on(cluster.members, f"find /var/lib/lifeboat {SNAPSHOTS}/ -name kept -o -name 'lifeboat-*'") == [""] * 2
    )


def test_by_hand_a_dropped_member_is_left_running_and_other_snapshots_leave_s3(cluster, story, tmp_path):
    cluster.lab.run("r1", f"rm {SNAPSHOTS}/{story.name}.zip")  # The bare file is still there.
    cluster.lab.run("r2", "gpasswd --delete rke docker")
    with cluster.s3(tmp_path, folder="prod") as minio:
        cluster.s3_call(minio, "put_object", Key=f"prod/{story.name}-2.zip", Body="another snapshot")
        assert f"Removing host [{cluster.lab.addresses['r2']}] from node lists" in by_hand(cluster, story.name, code=1)
        assert cluster.keys_in(minio) == []
    assert "etcd-r2" not in cluster.lab.etcdctl("r1", "member", "list")
    assert cluster.containers("r2")["etcd"] == "running"
