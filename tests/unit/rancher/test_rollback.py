"""The pure parts of a rollback: what the operator would prune, and which Helm revision fits."""

from types import SimpleNamespace

import pytest
from ansible_collections.lifeboat.kube.plugins.module_utils._errors import LifeboatError
from ansible_collections.lifeboat.kube.plugins.plugin_utils._kube.resources import SECRETS
from ansible_collections.lifeboat.kube.plugins.plugin_utils._rancher.rollback import pruning, release


@pytest.mark.parametrize(
    ("selector", "selected"),
    [
        ({}, True),
        ({"apiVersion": "apps/v1"}, False),
        ({"kinds": ["Secret"], "excludeKinds": ["secrets"]}, True),
        ({"kinds": ["configmaps"]}, False),
        ({"kindsRegexp": "^secrets$"}, True),
        ({"kindsRegexp": ".", "excludeKinds": ["Secret"]}, False),
        ({"excludeKinds": ["secrets"]}, True),
    ],
)
def test_kinds_are_selected_as_the_operator_does(selector, selected):
    assert pruning.selects_kind({"apiVersion": "v1", **selector}, SECRETS) is selected


@pytest.mark.parametrize(
    ("selector", "selected"),
    [
        ({}, True),
        ({"resourceNames": ["other"]}, False),
        ({"resourceNames": ["other"], "resourceNameRegexp": "^t"}, True),
        ({"resourceNames": ["other"], "excludeResourceNameRegexp": "^x"}, True),
        ({"resourceNames": ["tls"], "excludeResourceNameRegexp": "tls"}, True),
        ({"resourceNameRegexp": "l", "excludeResourceNameRegexp": "s$"}, False),
        ({"namespaces": ["other"]}, False),
        ({"namespaces": ["other"], "namespaceRegexp": "^cattle-"}, True),
    ],
)
def test_objects_are_selected_as_the_operator_does(selector, selected):
    assert pruning.selects_object(selector, "cattle-system", "tls") is selected


def choose(version, *history, revision=None, running=None):
    """history holds each revision's image tag and status."""
    entries = [{"revision": n, "status": status} for n, (_, status) in enumerate(history, 1)]
    run = SimpleNamespace(options={"helm_revision": revision, "helm_chart": None}, working_dir="/")

    def deployment(number):
        container = {"name": "rancher", "image": f"mirror.test:5000/rancher/rancher:{history[number - 1][0]}@sha256:0"}
        return {"spec": {"template": {"spec": {"containers": [container]}}}}

    helm = SimpleNamespace(deployment=deployment)
    return release.choose(run, helm, entries, {"rancher_version": version}, running or history[-1][0])["revision"]


def test_the_last_good_revision_with_the_backups_version_is_chosen():
    history = [("v2.13.1", "superseded"), ("v2.13.1", "superseded"), ("v2.13.1", "failed"), ("v2.14.0", "deployed")]
    assert (choose("v2.13.1", *history), choose("2.14.0", *history), choose(None, *history, revision=1)) == (2, None, 1)
    # A failed upgrade leaves the earlier revision deployed, and its own image in the Deployment.
    assert choose("v2.13.1", ("v2.13.1", "deployed"), ("v2.14.0", "failed")) == 1
    # After `kubectl set image`, the last revision is applied again.
    assert choose("v2.13.1", ("v2.13.1", "deployed"), running="v2.14.0") == 1
    for version, revision in (("v2.12.0", None), ("v2.13.1", 4), ("v2.13.1", 9), (None, None)):
        with pytest.raises(LifeboatError) as raised:
            choose(version, *history, revision=revision)
        assert raised.value.code == "rancher_version"
