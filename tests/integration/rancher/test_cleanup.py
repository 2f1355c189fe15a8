"""One cluster's cleanup from plan to clean slate, through ansible-playbook. The tests build on each other."""

from __future__ import annotations

import json
from types import SimpleNamespace

import pytest
from ansible_collections.lifeboat.kube.plugins.plugin_utils import _options
from ansible_collections.lifeboat.kube.plugins.plugin_utils._kube.api import Api
from ansible_collections.lifeboat.kube.plugins.plugin_utils._rancher.cleanup import planning, steps
from ansible_collections.lifeboat.kube.plugins.plugin_utils._rancher.run import Operation, Run

from tests.lab import tools
from tests.lab.commands import each, wait_for
from tests.lab.rancher import BackupOperator, Management, Rancher, estate, webhooks
from tests.lab.rancher.objects import CRDS, RBAC, crd, new, secret
from tests.support.runbooks import Operator

RUNBOOK = "rancher_server_cleanup"
KEPT = "secret/fleet-default/shop-rke-state"
OWN_NAMESPACES = ("user-data", "c-suite", "p-roduction", "monitoring")
NORMAN = {"cattle.io/creator": "norman"}


def _neighbours(api):
    """What upstream's script would destroy."""
    foreign = [("monitoring.coreos.com", "ServiceMonitor"), ("helm.cattle.io", "HelmChart"), ("k3s.cattle.io", "Addon")]
    made = each(api.apply, [crd(group, kind, True, {"v1": None}) for group, kind in foreign])
    in_project = {"field.cattle.io/projectId": f"local:{estate.PROJECT}"}
    bodies = [
        *(new("v1", "Namespace", name, labels=NORMAN, annotations=in_project) for name in OWN_NAMESPACES),
        secret("user-data/password", {"a": "b"}, labels=NORMAN, finalizers=["controller.cattle.io/secrets"]),
        new("monitoring.coreos.com/v1", "ServiceMonitor", "monitoring/web"),
        new("helm.cattle.io/v1", "HelmChart", "kube-system/rke2-canal", finalizers=["wrangler.cattle.io/on-remove"]),
        new("k3s.cattle.io/v1", "Addon", "kube-system/rke2-canal"),
        new(RBAC, "ClusterRole", "cattle-ranch-reader"),
        secret("cattle-global-data/s3-keys", {"accessKey": "a", "secretKey": "b"}),
    ]
    s3 = {"endpoint": "127.0.0.1:1", "bucketName": "b"}
    s3.update(credentialSecretName="s3-keys", credentialSecretNamespace="cattle-global-data")
    spec = {"resourceSetName": "rancher-resource-set-full", "storageLocation": {"s3": s3}}
    return [*made, *map(api.apply, [*bodies, new("resources.cattle.io/v1", "Backup", "offsite", spec=spec)])]


def _dead_conversion(api):
    """An object that is stored in the older version, behind a webhook that has no Service."""
    api.apply(crd("catalog.cattle.io", "Operation", True, {"v1": None}))
    api.apply(new("catalog.cattle.io/v1", "Operation", "default/old", finalizers=["example.com/never"]))
    definition = crd("catalog.cattle.io", "Operation", True, {"v1": None, "v2": None})
    client = {"service": {"namespace": "cattle-system", "name": "gone"}}
    webhook = {"conversionReviewVersions": ["v1"], "clientConfig": client}
    definition["spec"]["conversion"] = {"strategy": "Webhook", "webhook": webhook}
    api.apply(definition)


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    root = tmp_path_factory.mktemp("cleanup")
    with tools.require(Management, root / "cluster") as management:
        api, rancher = management.api, Rancher(management)
        rancher.install()
        rancher.populate()
        # Its objects are needed, and not its work.
        with BackupOperator(management):
            pass
        survivors = _neighbours(api)
        survivors += api.list("/api/v1/namespaces/cattle-resources-system/persistentvolumeclaims")
        survivors += api.list("/apis/apps/v1/namespaces/cattle-resources-system/deployments")
        survivors += api.list("/api/v1/persistentvolumes")
        survivors.append(api.get(f"/apis/{RBAC}/clusterrolebindings/rancher-backup"))
        survivors.append(api.get("/api/v1/namespaces/fleet-default/secrets/shop-rke-state"))
        each(
            api.apply,
            [new(estate.MANAGEMENT, "Token", f"bulk-{n}", finalizers=["a.io/b"] * (n % 2)) for n in range(20)],
        )
        _dead_conversion(api)
        webhooks.install_dead(api)
        operator = Operator(None, root / "operator", management.environment)
        variables = {"keep": KEPT, "export_dir": root / "export", "timeout": 120}
        plan = operator.run(RUNBOOK, **variables).expect("planned")
        yield SimpleNamespace(
            management=management, api=api, operator=operator, survivors=survivors, plan=plan, export=root / "export"
        )


def _names(api, where):
    return {item["metadata"]["name"] for item in api.list(where)}


def _run(lab):
    api = Api({"kubeconfig": str(lab.management.kubeconfig)}, 60)
    return Run(api, _options.read({})[0], None, ".", lambda text: None)


def test_the_plan_lists_what_goes_and_why(lab):
    doomed = {(each["kind"], each["name"]): each["why"] for each in lab.plan.report["delete"]}
    namespaces = {name for kind, name in doomed if kind == "namespaces"}
    assert {"cattle-system", "fleet-system", "local", estate.CLUSTER_ID, estate.PROJECT, estate.ADMIN} <= namespaces
    assert all(name in lab.plan.output for name in namespaces)
    assert doomed["namespaces", estate.PROJECT] == f"backs Project {estate.PROJECT}"
    assert not {(each["kind"].lower() + "s", each["metadata"]["name"]) for each in lab.survivors} & doomed.keys()
    assert {"cleanup_no_backup", "cleanup_clusters", "cleanup_tls_secrets", "cleanup_api_down"} <= lab.plan.codes(
        "warning"
    )
    assert namespaces <= _names(lab.api, "/api/v1/namespaces")
    assert not lab.export.exists()


def test_the_final_check_fails_on_what_upstream_once_missed(lab):
    run = _run(lab)
    left = steps.verify(run, Operation(planning.propose(run).details, {}))["report"]["leftovers"]
    assert {(each["code"], each["severity"]) for each in run.findings} == {("cleanup_leftover", "blocker")}
    assert {"configmaps/kube-system/cattle-controllers", "namespaces/fleet-system"} <= set(left)
    assert any(name.startswith("clusterregistrations.fleet.cattle.io/") for name in left)


def test_machines_are_not_touched_while_a_controller_runs(lab):
    api = lab.api
    # Rancher's churn does not change the plan's id.
    api.apply(new(estate.MANAGEMENT, "Token", "token-later"))
    # A finalizer keeps the pod in sight, as a kubelet that is slow to stop it would.
    pod = api.list("/api/v1/namespaces/cattle-system/pods", labelSelector="app=rancher")[0]
    api.patch(api.path_of(pod), {"metadata": {"finalizers": ["example.com/slow"]}})
    process = lab.operator.start_until(lab.plan.printed_command, "Stopping Rancher's controllers")
    try:
        wait_for("the pod's deletion", lambda: api.get(api.path_of(pod))["metadata"].get("deletionTimestamp"), 120)
        machines = api.list("/apis/cluster.x-k8s.io/v1beta1/machines")
        assert [each["metadata"]["finalizers"] for each in machines] == [["machine.cluster.x-k8s.io"]] * 3
        assert not any("deletionTimestamp" in each["metadata"] for each in machines)
    finally:
        lab.operator.kill(process)
    api.patch(api.path_of(pod), {"metadata": {"finalizers": None}})


def test_a_resumed_run_stays_within_its_plan_and_fails_on_the_rest(lab):
    api = lab.api
    # As if the killed run had got as far as the owner of a namespace that is not empty.
    user = f"/apis/{estate.MANAGEMENT}/users/{estate.USER}"
    api.patch(user, {"metadata": {"finalizers": None}})
    api.delete(user)
    api.apply(new("v1", "ConfigMap", f"{estate.USER}/rest"))
    api.apply(new("v1", "Namespace", "cattle-tokens"))
    run = lab.operator.type(lab.plan.printed_command).expect("failed", ["cleanup_leftover"])
    assert all("cattle-tokens" in name for name in run.report["leftovers"]), run.output
    assert "deletionTimestamp" not in api.get("/api/v1/namespaces/cattle-tokens")["metadata"]
    assert estate.USER not in _names(api, "/api/v1/namespaces")


def test_it_ends_with_a_clean_slate(lab):
    api = lab.api
    api.delete("/api/v1/namespaces/cattle-tokens")
    wait_for("the namespace to go", lambda: not api.find("/api/v1/namespaces/cattle-tokens"), 120)
    lab.operator.type(lab.plan.printed_command).expect("cleaned")
    system = {"default", "kube-system", "kube-public", "kube-node-lease"}
    held = {"cattle-resources-system", "cattle-global-data", "fleet-default"}
    assert _names(api, "/api/v1/namespaces") == {*system, *held, *OWN_NAMESPACES}
    groups = {name.partition(".")[2] for name in _names(api, CRDS)}
    assert groups == {"monitoring.coreos.com", "helm.cattle.io", "k3s.cattle.io", "resources.cattle.io"}
    stored = lab.management.etcdctl("get", "/registry", "--prefix", "--keys-only").split()
    traces = ("management.cattle", "fleet.cattle", "catalog.cattle", "x-k8s", "/cattle-system", "cattle-controllers")
    assert not [key for key in stored if any(trace in key for trace in traces)]
    assert api.find("/api/v1/namespaces/kube-system/configmaps/lifeboat-rancher-journal")


def test_the_neighbours_survive_without_ranchers_finalizers(lab):
    finalizers = set()
    for before in lab.survivors:
        after = lab.api.get(lab.api.path_of(before))["metadata"]
        assert (after["uid"], after.get("deletionTimestamp")) == (before["metadata"]["uid"], None)
        finalizers.update(after.get("finalizers", []))
    assert {each for each in finalizers if "cattle" in each} == {"wrangler.cattle.io/on-remove"}


def test_the_export_is_private_and_has_what_the_dead_webhook_hid(lab):
    folder = lab.export / lab.plan.plan_id
    assert {file.stat().st_mode & 0o777 for file in folder.iterdir()} == {0o600}
    for kind, name in (("secrets", "tls-rancher-internal-ca"), ("operations.catalog.cattle.io", "old")):
        assert name in {each["metadata"]["name"] for each in json.loads((folder / f"{kind}.json").read_text())["items"]}
