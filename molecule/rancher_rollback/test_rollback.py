import json

import pytest

from tests.lab.commands import wait_for
from tests.lab.minio import Minio
from tests.lab.rancher import NEW, OLD, BackupOperator, Management, Rancher
from tests.lab.rancher.objects import crd, new, secret
from tests.lab.tools import require
from tests.support.runbooks import Operator

ROLLBACK = "rancher_server_rollback"
MANAGEMENT = "management.cattle.io"
OPERATORS_SECRETS = "/api/v1/namespaces/cattle-resources-system/secrets"


@pytest.fixture(scope="module")
def minio(tmp_path_factory):
    with Minio(tmp_path_factory.mktemp("minio"), tls=True) as server:
        yield server


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    with require(Management, tmp_path_factory.mktemp("local")) as management:
        yield management


@pytest.fixture(scope="module")
def rancher(local):
    with Rancher(local) as server:
        server.install(OLD)
        server.populate()
        yield server


@pytest.fixture(scope="module")
def backups(local, minio, rancher):
    with BackupOperator(local, minio) as stand_in:
        stand_in.key = stand_in.add_encryption("key")
        yield stand_in


@pytest.fixture
def operator(local, tmp_path):
    return Operator(None, tmp_path, local.environment)


@pytest.fixture(scope="module")
def backup(local, backups, tmp_path_factory):
    local.api.apply(crd(MANAGEMENT, "Widget", False, {"v1": None}))
    operator = Operator(None, tmp_path_factory.mktemp("backup"), local.environment)
    return operator.run("rancher_server_backup", backup_encryption_secret="key").expect("saved").report["backup"]


def names(local, resource):
    return local.kubectl("get", resource, "--all-namespaces", "-o", "jsonpath={.items[*].metadata.name}").split()


def deployment(local):
    spec = local.api.get("/apis/apps/v1/namespaces/cattle-system/deployments/rancher")["spec"]
    return spec["replicas"], spec["template"]["spec"]["containers"][0]["image"].rpartition(":")[2]


def stored_versions(local):
    """From the bytes in etcd."""
    values = local.etcdctl("get", "--prefix", "/registry/cluster.x-k8s.io/", "--print-value-only").splitlines()
    return {json.loads(value)["apiVersion"].rpartition("/")[2] for value in values if value}


def test_after_an_upgrade_the_plain_restore_fails_for_ever(local, rancher, backups, backup):
    rancher.upgrade(NEW)
    local.kubectl("scale", "deployment", "rancher", "-n", "cattle-system", "--replicas=2")
    local.api.create(new(f"{MANAGEMENT}/v3", "Cluster", "c-later"))
    assert stored_versions(local) == {"v1beta2"}
    spec = {"backupFilename": backup["filename"], "encryptionConfigSecretName": "key"}
    local.api.create(new("resources.cattle.io/v1", "Restore", "by-hand", spec=spec))
    wait_for("a second attempt", lambda: backups.passes > 1, 120)
    assert 'status.storedVersions[1]: Invalid value: "v1beta2"' in backups.log


def test_what_cannot_work_is_refused_before_anything_stops(local, backups, backup, operator):
    backups.add_encryption("other")
    operator.run(ROLLBACK, backup_encryption_secret="other").expect("blocked", {"encryption_key_missing"})
    operator.run(ROLLBACK, helm_revision=2).expect("blocked", {"rancher_version"})
    operator.run(ROLLBACK, confirm="").expect("blocked", {"confirm_stale"})
    assert "lifeboat-rancher-journal" not in names(local, "configmaps")


def test_the_rollback_ends_a_failing_restore_and_the_same_command_finishes(local, backups, backup, operator, tmp_path):
    local.api.patch(f"{OPERATORS_SECRETS}/key", {"stringData": {"changed": "since the backup"}})
    todays_keys = [each["data"] for each in local.api.list(OPERATORS_SECRETS)]
    plan = operator.run(ROLLBACK, "-vvv").expect("planned")
    assert plan.report["pruned"] == [{"kind": f"clusters.{MANAGEMENT}", "namespace": "", "name": "c-later"}]
    assert "delete by-hand" in plan.output

    backups.fail_with("the disk is on fire")
    failed = operator.type([*plan.printed_command, "-vvv"]).expect("failed", {"restore_failed"})
    assert "the disk is on fire" in failed.findings("blocker")[0]["message"]
    assert (names(local, "restores"), deployment(local)) == ([], (0, NEW))
    assert len(list(tmp_path.glob("lifeboat-exports/*/*"))) >= 2

    backups.fail_with(None)
    operator.kill_at(plan.printed_command, "Step 6, compare")
    # As under AWX, nothing of the earlier job's folder is left.
    later = Operator(None, tmp_path / "another-job", local.environment)
    later.reports = operator.reports
    restored = later.type(plan.printed_command).expect("restored")
    assert (deployment(local), stored_versions(local)) == ((2, OLD), {"v1beta1"})
    assert len(names(local, "machines.cluster.x-k8s.io")) == 3
    assert "c-later" not in names(local, f"clusters.{MANAGEMENT}")
    assert [each["data"] for each in local.api.list(OPERATORS_SECRETS)] == todays_keys
    assert [name for name in names(local, "secrets") if name.startswith("lifeboat")] == []
    later.type(plan.printed_command).expect("unchanged")

    journal = local.kubectl("get", "configmap", "lifeboat-rancher-journal", "-n", "kube-system", "-o", "yaml")
    key = backups.key.split("secret:")[1].split()[0].strip("\"'}],")
    secrets = [backups.minio.secret_key, key, local.kubeconfig.read_text().split("client-key-data:")[1].split()[0][:80]]
    assert [each for each in secrets if each in plan.output + failed.output + journal] == []

    back = restored.report["safety_backup"]["reference"]
    assert ("-1-safety-" in back, back.endswith(".enc")) == (True, True), "the first, and under the same key"
    operator.apply(ROLLBACK, backup=back, backup_encryption_secret="key").expect("restored")
    assert (deployment(local), "c-later" in names(local, f"clusters.{MANAGEMENT}")) == ((2, NEW), True)


def test_only_an_operator_that_merges_versions_gets_past_a_crd_that_cannot_be_migrated(local, minio, backups, operator):
    local.kubectl("delete", "crd", f"widgets.{MANAGEMENT}")
    local.api.apply(crd(MANAGEMENT, "Widget", False, {"v2": None}))
    operator.run(ROLLBACK).expect("blocked", {"crd_no_common_version"})
    backups.__exit__()
    with BackupOperator(local, minio, "v9.0.2"):
        assert "crd_no_common_version" in operator.apply(ROLLBACK).expect("restored").codes("warning")
    assert (deployment(local), stored_versions(local)) == ((2, OLD), {"v1beta1"})


def test_migration_to_a_fresh_cluster(minio, rancher, backups, backup, tmp_path):
    with Management(tmp_path / "fresh") as fresh, Rancher(fresh), BackupOperator(fresh, minio):
        fresh.api.apply(secret("cattle-resources-system/key", {"encryption-provider-config.yaml": backups.key}))
        fresh.api.apply(new("v1", "Namespace", "user-data"))
        operator = Operator(None, tmp_path / "operator", fresh.environment)
        variables = {"backup": backup["reference"], "backup_encryption_secret": "key"}
        operator.run(ROLLBACK, **variables, helm_chart=rancher.chart(NEW)).expect("blocked", {"rancher_version"})
        operator.apply(ROLLBACK, **variables, helm_chart=rancher.chart(OLD)).expect("restored")
        assert (deployment(fresh), len(names(fresh, "machines.cluster.x-k8s.io"))) == ((3, OLD), 3)
        assert "user-data" in names(fresh, "namespaces")
        server_url = fresh.kubectl("get", f"settings.{MANAGEMENT}", "server-url", "-o", "jsonpath={.value}")
        values = json.loads(fresh.helm("get", "values", "rancher", "-n", "cattle-system", "-o", "json"))
        assert f"https://{values['hostname']}" == server_url
