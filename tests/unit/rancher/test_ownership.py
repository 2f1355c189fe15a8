"""The cleanup's rules: what counts as Rancher's, and what never does."""

import pytest
from ansible_collections.lifeboat.kube.plugins.plugin_utils._kube.resources import Resource
from ansible_collections.lifeboat.kube.plugins.plugin_utils._rancher.cleanup import checks
from ansible_collections.lifeboat.kube.plugins.plugin_utils._rancher.cleanup.item import Item
from ansible_collections.lifeboat.kube.plugins.plugin_utils._rancher.cleanup.ownership import judge
from ansible_collections.lifeboat.kube.plugins.plugin_utils._rancher.cleanup.recognition import recognise
from ansible_collections.lifeboat.kube.plugins.plugin_utils._rancher.cleanup.scope import Scope

ROLES, BINDINGS = "clusterroles.rbac.authorization.k8s.io", "clusterrolebindings.rbac.authorization.k8s.io"
HOOKS = "validatingwebhookconfigurations.admissionregistration.k8s.io"
NORMAN = {"cattle.io/creator": "norman"}
SYSTEM = {"management.cattle.io/system-namespace": "true"}
PROVIDER = {"cluster.x-k8s.io/provider": "cluster-api"}


def item(ref, labels=None, annotations=None, owners=(), finalizers=(), **body):
    kind, *place = ref.split("/")
    plural, _, group = kind.partition(".")
    references = [
        {"apiVersion": o.resource.api_version, "kind": o.resource.kind, "name": o.name, "uid": o.uid} for o in owners
    ]
    metadata = {"name": place[-1], "namespace": "".join(place[:-1]), "labels": labels, "annotations": annotations}
    metadata.update(ownerReferences=references, finalizers=list(finalizers))
    return Item(Resource(group, "v1", plural, plural[:-1].capitalize()), {"metadata": metadata, **body})


def crd(name, **fields):
    return item(f"customresourcedefinitions.apiextensions.k8s.io/{name}", **fields)


def deployment(place, image, replicas=1, labels=None, **pod):
    pod = {"containers": [{"image": f"mirror.invalid:5000/rancher/{image}:v1"}], **pod}
    return item(f"deployments.apps/{place}", labels, spec={"replicas": replicas, "template": {"spec": pod}})


def release(namespace, name):
    return {"meta.helm.sh/release-name": name, "meta.helm.sh/release-namespace": namespace}


def hook(name, namespace):
    return item(f"{HOOKS}/{name}", webhooks=[{"clientConfig": {"service": {"namespace": namespace}}}])


def binding(name, namespace, account, role="cluster-admin", **fields):
    subjects = [{"kind": "ServiceAccount", "namespace": namespace, "name": account}]
    return item(f"{BINDINGS}/{name}", subjects=subjects, roleRef={"kind": "ClusterRole", "name": role}, **fields)


CLUSTER = item("clusters.management.cattle.io/c-7xk2p")
MACHINE = item("machines.cluster.x-k8s.io/fleet-default/one")
SERVER = deployment("cattle-system/rancher", "rancher")
RANCHER = [
    *(item(f"namespaces/{name}") for name in ("cattle-system", "fleet-default", "kube-system")),
    *map(crd, ("clusters.management.cattle.io", "projects.management.cattle.io", "clusters.fleet.cattle.io")),
    SERVER,
    CLUSTER,
]


def verdict(*items, keep=(), base=RANCHER, earlier=None, namespace="cattle-system"):
    everything = [*base, *items]
    options = {"rancher_namespace": namespace, "rancher_release": "rancher", "keep": keep}
    return judge(everything, *recognise(everything, options, earlier))


def codes(findings):
    return [finding["code"] for finding in findings]


RANCHERS = [
    [item("configmaps/kube-system/cattle-controllers")],
    [item("namespaces/fleet-system")],
    [item("namespaces/c-7xk2p", annotations=SYSTEM), item("secrets/c-7xk2p/key")],
    [item("namespaces/c-7xk2p-p-abc"), item("projects.management.cattle.io/c-7xk2p/p-abc")],
    [item("namespaces/p-orphan", annotations=SYSTEM), item("serviceaccounts/p-orphan/default")],
    [item("namespaces/anything", {"fleet.cattle.io/managed": "true"})],
    [item("clusters.fleet.cattle.io/default/anywhere")],
    [item(f"{ROLES}/any-name", NORMAN)],
    [item(f"{ROLES}/any-name", annotations=release("cattle-fleet-system", "fleet"))],
    [owned := item("secrets/default/owned", owners=[CLUSTER]), item("configmaps/default/next", owners=[owned])],
    [hook("any-name", "cattle-system"), binding("any-name", "cattle-system", "rancher")],
    [crd("machines.cluster.x-k8s.io"), MACHINE],
]
OTHERS = [
    *([item(f"namespaces/{name}")] for name in ("user-data", "c-suite", "p-roduction", "cattle-ranch", "local")),
    [item("namespaces/made-in-ui", NORMAN, {"field.cattle.io/projectId": "local:p-abc"})],
    [item("secrets/default/made-in-ui", NORMAN)],
    [item("namespaces/longhorn-system", annotations=SYSTEM), deployment("longhorn-system/manager", "longhorn")],
    [item("namespaces/hidden", annotations=SYSTEM), item("secrets/hidden/mine")],
    [item("namespaces/c-7xk2p"), item("configmaps/c-7xk2p/mine")],
    [item("namespaces/adopted", owners=[CLUSTER]), item("persistentvolumeclaims/adopted/data")],
    [item("namespaces/default", {"fleet.cattle.io/managed": "true"})],
    *([crd(f"things.{group}")] for group in ("helm.cattle.io", "k3s.cattle.io", "upgrade.cattle.io", "notcattle.io")),
    [
        crd("prometheuses.monitoring.coreos.com"),
        crd("gateways.networking.istio.io"),
        crd("backups.resources.cattle.io"),
    ],
    [hook("gatekeeper", "gatekeeper-system"), hook("validating-webhook-configuration", "capi-system")],
    [crd("machines.cluster.x-k8s.io"), deployment("capi-system/capi", "capi", labels=PROVIDER)],
    [item(f"{ROLES}/cattle-fleet-rancher"), item(f"{ROLES}/mine", annotations=release("cattle-system", "mine"))],
    [item(f"{ROLES}/admin", {**NORMAN, "kubernetes.io/bootstrapping": "rbac-defaults"})],
    [item(f"{ROLES}/k3s", annotations={"objectset.rio.cattle.io/owner-gvk": "k3s.cattle.io/v1, Kind=Addon"})],
    [mine := item("configmaps/default/mine"), item("secrets/default/shared", owners=[CLUSTER, mine])],
    [item("configmaps/kube-system/lifeboat-rancher-journal", owners=[CLUSTER])],
]


@pytest.mark.parametrize("items", RANCHERS, ids=lambda items: items[0].ref)
def test_ranchers_objects_go(items):
    assert set(items) <= verdict(*items).doomed.keys()


@pytest.mark.parametrize("items", OTHERS, ids=lambda items: items[0].ref)
def test_other_objects_stay(items):
    assert not set(items) & verdict(*items).doomed.keys()


def test_a_borrowed_crd_stays_while_someone_else_uses_its_group():
    marks = {"annotations": release("cattle-monitoring-system", "rancher-monitoring-crd")}
    crds = [crd(f"{plural}.monitoring.coreos.com", **marks) for plural in ("probes", "servicemonitors")]
    assert set(crds) <= verdict(*crds).doomed.keys()
    assert set(crds) <= verdict(*crds, item("probes.monitoring.coreos.com/shop/web")).spared.keys()


def test_an_operator_in_ranchers_namespace_keeps_all_it_needs():
    volumes = [{"persistentVolumeClaim": {"claimName": "data"}}, {"secret": {"secretName": "s3"}}]
    operator = deployment("cattle-system/b", "backup-restore-operator", serviceAccountName="b", volumes=volumes)
    s3 = {"credentialSecretName": "one", "credentialSecretNamespace": "fleet-default"}
    needed = [
        operator,
        item("replicasets.apps/cattle-system/b-1", owners=[operator]),
        item(
            "backups.resources.cattle.io/b", spec={"encryptionConfigSecretName": "key", "storageLocation": {"s3": s3}}
        ),
        item("secrets/cattle-system/s3", names={**s3, "credentialSecretName": "two"}),
        *(item(f"secrets/{name}") for name in ("cattle-system/key", "fleet-default/one", "fleet-default/two")),
        item("persistentvolumeclaims/cattle-system/data"),
        item("serviceaccounts/cattle-system/b"),
        binding("b", "cattle-system", "b", role="b"),
        item(f"{ROLES}/b", NORMAN),
    ]
    found = verdict(*needed)
    assert {*needed, *RANCHER[:2]} <= found.spared.keys()
    assert SERVER in found.doomed
    assert not codes(checks.controllers(found))


@pytest.mark.parametrize("entry", ["fleet-default", "fleet.cattle.io", "Cluster/fleet-default/shop"])
def test_a_kept_object_holds_its_namespace_and_crd_and_is_cut_from_its_owner(entry):
    kept = item("clusters.fleet.cattle.io/fleet-default/shop", owners=[CLUSTER])
    found = verdict(kept, keep=[entry])
    assert {each.name for each in found.spared} == {"shop", "fleet-default", "clusters.fleet.cattle.io"}
    assert found.tied == [kept]
    assert not codes(checks.unknown_keeps(found))


def test_a_misspelt_keep_blocks():
    assert codes(checks.unknown_keeps(verdict(keep=["fleet-defualt"]))) == ["cleanup_keep_unknown"]


def test_only_ranchers_finalizers_come_off():
    namespace = item("namespaces/mine", finalizers=["controller.cattle.io/namespace-auth"])
    node = item("nodes/one", finalizers=["wrangler.cattle.io/managed-etcd-controller"])
    assert verdict(namespace, node, item("secrets/mine/a", finalizers=["longhorn.io"])).finalized == [namespace]


def test_churn_leaves_the_scope_alone():
    churn = [item("pods/cattle-system/helm-operation-x"), item("tokens.management.cattle.io/t"), RANCHERS[7][0]]
    assert verdict(*churn).scope.freeze() == verdict().scope.freeze()


def test_a_frozen_scope_outlasts_the_owners_and_does_not_grow():
    rest = [*RANCHERS[2], owned]
    frozen, later = verdict(*rest).scope.freeze(), [item("namespaces/fleet-system"), crd("apps.catalog.cattle.io")]
    assert judge([*rest, *later], Scope.thaw(frozen)).doomed.keys() == set(rest)
    assert verdict(*rest, base=[], earlier=frozen).scope.freeze() == frozen


def test_a_downstream_cluster_is_refused():
    agent = deployment("cattle-system/cattle-cluster-agent", "rancher-agent")
    assert codes(checks.downstream(verdict(agent, base=RANCHER[:-2]))) == ["cleanup_downstream"]
    assert not codes(checks.downstream(verdict(agent)))


def test_a_controller_that_would_keep_running_blocks():
    def blocks(*items, **options):
        return codes(checks.controllers(verdict(*items, **options))) == ["cleanup_controller_running"]

    assert blocks(keep=["cattle-system"])
    assert blocks(deployment("elsewhere/rancher", "rancher", labels={"app": "rancher"}))
    assert blocks(MACHINE, deployment("capi-system/capi", "capi", labels=PROVIDER))
    assert not blocks(MACHINE, deployment("capi-system/capi", "capi", replicas=0, labels=PROVIDER))
    assert not blocks(deployment("capi-system/capi", "capi", labels=PROVIDER))


def test_a_namespace_that_rancher_shares_stays():
    server, home = deployment("tools/rancher", "rancher", labels={"app": "rancher"}), item("namespaces/tools")
    assert verdict(server, home, base=[], namespace="tools").doomed.keys() == {server, home}
    shared = verdict(server, home, deployment("tools/wiki", "wiki"), base=[], namespace="tools")
    assert shared.doomed.keys() == {server}


def test_it_does_not_delete_its_own_access():
    user = {"username": "system:serviceaccount:ci:deploy", "groups": ["system:authenticated"]}
    granted = binding("by-rancher", "ci", "deploy", labels=NORMAN)
    assert codes(checks.own_access(verdict(granted), user)) == ["cleanup_proxied"]
    assert not codes(checks.own_access(verdict(granted, binding("own", "ci", "deploy")), user))
