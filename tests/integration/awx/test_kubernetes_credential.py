"""AWX's Kubernetes credential on a real API server, and a Rancher runbook as a job."""

import pytest
from ansible import constants
from ansible_collections.lifeboat.kube.plugins.module_utils._errors import LifeboatError
from ansible_collections.lifeboat.kube.plugins.plugin_utils import _options
from ansible_collections.lifeboat.kube.plugins.plugin_utils._kube.api import Api
from ansible_collections.lifeboat.kube.plugins.plugin_utils._rancher.rollback.helm import Helm
from ansible_collections.lifeboat.kube.plugins.plugin_utils._rancher.run import Run

from tests.integration.awx.controller import Controller
from tests.lab.pki import Authority
from tests.lab.rancher import Management
from tests.lab.tools import require

CLEANUP = "lifeboat.kube.rancher_server_cleanup"


@pytest.fixture(scope="module")
def management(tmp_path_factory):
    with require(Management, tmp_path_factory.mktemp("management"), False) as running:
        running.kubectl("create", "serviceaccount", "awx", "-n", "kube-system")
        running.kubectl(
            "create", "clusterrolebinding", "awx", "--clusterrole=cluster-admin", "--serviceaccount=kube-system:awx"
        )
        running.token = running.kubectl("create", "token", "awx", "-n", "kube-system").strip()
        (running.root / "ca").write_text(running.authority.own.cert)
        (running.root / "other-ca").write_text(Authority("other").own.cert)
        yield running


@pytest.fixture
def credential(management, tmp_path, monkeypatch):
    """Sets what AWX's injector does, with changes."""
    monkeypatch.setattr(constants, "DEFAULT_LOCAL_TMP", str(tmp_path))
    monkeypatch.delenv("K8S_AUTH_KUBECONFIG", raising=False)
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "absent"))

    def inject(**changes):
        usual = {"HOST": management.url, "API_KEY": management.token, "VERIFY_SSL": "True", "SSL_CA_CERT": "ca"}
        values = {**usual, **changes}
        if authority := values.pop("SSL_CA_CERT"):
            values["SSL_CA_CERT"] = str(management.root / authority)
        for name, value in values.items():
            monkeypatch.setenv(f"K8S_AUTH_{name}", value)

    return inject


@pytest.mark.filterwarnings("ignore:Unverified HTTPS")
@pytest.mark.parametrize("form", ["verified", "unverified", "pasted"])
def test_the_client_and_helm_get_in(management, credential, monkeypatch, form):
    pasted = {"HOST": management.url.removeprefix("https://") + "/ ", "API_KEY": management.token + "\r\n"}
    credential(**{"verified": {}, "unverified": {"VERIFY_SSL": "False", "SSL_CA_CERT": None}, "pasted": pasted}[form])
    for name in ("PATH", "HELM_CACHE_HOME", "HELM_CONFIG_HOME", "HELM_DATA_HOME"):
        monkeypatch.setenv(name, management.environment[name])
    api = Api({})
    assert api.get("/api/v1/namespaces/kube-system")["metadata"]["name"] == "kube-system"
    # Only a client that may list Secrets is told that there is no such release.
    assert Helm(Run(api, _options.read({})[0], None, "/", print), "default", "rancher").history() == []


@pytest.mark.parametrize(
    ("changes", "code", "cause"),
    [
        ({"SSL_CA_CERT": "other-ca"}, "api_unreachable", "CERTIFICATE_VERIFY_FAILED"),
        ({"SSL_CA_CERT": "absent"}, "api_unreachable", "No such file"),
        ({"API_KEY": "hunter2"}, "api_denied", "401"),
        ({"API_KEY": "hunter2\nhunter2"}, "config_invalid", "line break"),
    ],
)
def test_a_wrong_credential_is_refused_without_being_quoted(credential, changes, code, cause):
    credential(**changes)
    with pytest.raises(LifeboatError) as caught:
        Api({}, timeout=0).get("/api/v1/namespaces")
    assert (caught.value.code, cause in caught.value.message, "hunter2" in caught.value.message) == (code, True, False)


def test_a_cleanup_job_is_refused_outside_the_window_and_if_its_export_would_be_lost(management, credential, tmp_path):
    credential()
    management.kubectl("create", "namespace", "cattle-system")
    awx, closed = Controller(tmp_path, ""), {"lifeboat_window": "2001-01-01 01:00-02:00"}
    plan = awx.run(CLEANUP, closed).expect("planned", "The change window is closed.")
    confirmed = {**closed, **plan.artifacts, "lifeboat_confirm": plan.artifacts["lifeboat_plan_id"]}
    awx.run(CLEANUP, confirmed).expect("blocked", "BLOCKED by 1 ", "change_window")
    awx.run(CLEANUP, {"lifeboat_export_dir": "exports"}).expect("blocked", "BLOCKED by 1 ", "job_files_lost")
    assert management.api.get("/api/v1/namespaces/cattle-system")["status"]["phase"] == "Active"
    assert not any(management.token in str(job.events) for job in awx.jobs)
