"""The Kubernetes client, against a server on loopback that answers from a script."""

from __future__ import annotations

import base64
import json
import os
import ssl
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import yaml
from ansible import constants
from ansible_collections.lifeboat.kube.plugins.module_utils._errors import LifeboatError
from ansible_collections.lifeboat.kube.plugins.plugin_utils._kube import connection, resources
from ansible_collections.lifeboat.kube.plugins.plugin_utils._kube.api import Api, ApiError

from tests.lab.pki import Authority


class Scripted(BaseHTTPRequestHandler):
    """The last answer repeats. A dict of answers is looked up by path."""

    def answer(self):
        body = self.rfile.read(int(self.headers.get("Content-Length") or 0))
        self.server.asked.append((self.command, self.path, self.headers.get("Authorization"), body))
        script = self.server.script
        if isinstance(script, dict):
            status, document = script[self.path]
        else:
            status, document = script.pop(0) if len(script) > 1 else script[0]
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(document).encode())

    do_GET = do_PUT = do_DELETE = answer

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    for name in list(os.environ):
        if name.startswith("K8S_AUTH_") or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "absent"))
    authority = Authority("kubernetes")
    authority.issue("server", serves=["127.0.0.1"]).save(tmp_path / "cert", tmp_path / "key")
    (tmp_path / "ca").write_text(authority.own.cert)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "cert", tmp_path / "key")
    admin = authority.issue("admin")
    with ThreadingHTTPServer(("127.0.0.1", 0), Scripted) as running:
        running.socket = context.wrap_socket(running.socket, server_side=True)
        running.url, running.asked, running.script = f"https://127.0.0.1:{running.server_port}", [], [(200, {})]
        ca, cert, key = (base64.b64encode(pem.encode()).decode() for pem in (authority.own.cert, admin.cert, admin.key))
        user = {"token": "hunter2", "client-certificate-data": cert, "client-key-data": key}
        running.config = {
            "current-context": "c",
            "contexts": [{"name": "c", "context": {"cluster": "c", "user": "u"}}],
            "clusters": [{"name": "c", "cluster": {"server": running.url, "certificate-authority-data": ca}}],
            "users": [{"name": "u", "user": user}],
        }
        threading.Thread(target=running.serve_forever, args=(0.01,), daemon=True).start()
        yield running
        running.shutdown()


def client(server, *script, timeout=30):
    server.script = list(script)
    return Api({"kubeconfig": server.config}, timeout)


def page(uids, token=None):
    return 200, {"metadata": {"continue": token}, "items": [{"metadata": {"uid": uid}} for uid in uids]}


@pytest.mark.parametrize("form", ["dict", "text", "json", "path", "paths", "variable", "host", "exported"])
def test_every_form_of_credentials(server, tmp_path, monkeypatch, form):
    text = "\ufeff" + yaml.safe_dump(server.config).replace("\n", "\r\n")
    path = tmp_path / "config"
    path.write_bytes(text.encode())
    forms = {"dict": server.config, "text": text, "json": json.dumps(server.config), "path": str(path)}
    forms["paths"] = f"{tmp_path / 'absent'}:{path}"
    if form == "exported":
        forms[form] = connection.as_kubeconfig(connection.configure({"kubeconfig": str(path)}))
    variables = {
        "variable": {"KUBECONFIG": path},
        "host": {"HOST": server.url, "API_KEY": "hunter2", "SSL_CA_CERT": tmp_path / "ca"},
    }
    for name, value in variables.get(form, {}).items():
        monkeypatch.setenv(f"K8S_AUTH_{name}", str(value))
    assert Api({"kubeconfig": forms.get(form)}).get("/version") == {}
    assert server.asked[0][2] == "Bearer hunter2"


def test_a_key_lies_only_in_the_folder_that_ansible_removes(server, tmp_path, monkeypatch):
    (tmp_path / "tmp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "tmp"))
    api = client(server, (200, {}))
    api.get("/version")
    key = Path(api.configuration.key_file)
    assert (key.is_relative_to(constants.DEFAULT_LOCAL_TMP), key.stat().st_mode & 0o777) == (True, 0o600)
    assert list((tmp_path / "tmp").iterdir()) == []


@pytest.mark.parametrize("given", [None, "/no/such/file", "a: [\nhunter2", "hunter2\n", {"users": "hunter2"}])
def test_a_bad_kubeconfig_is_refused_without_being_quoted(server, given):
    with pytest.raises(LifeboatError) as caught:
        Api({"kubeconfig": given})
    assert (caught.value.code, "hunter2" in caught.value.message) == ("config_invalid", False)


def test_a_list_is_paged_and_starts_again_after_a_compaction(server):
    api = client(server, page("ab", "t1"), (410, {}), page("ab", "t2"), page("c"))
    assert [each["metadata"]["uid"] for each in api.items("/things")] == ["a", "b", "c"]
    assert [path.partition("continue=")[2] for _, path, *_ in server.asked] == ["", "t1", "", "t2"]


def test_a_list_that_never_gets_further_ends(server):
    with pytest.raises(ApiError, match="410"):
        list(client(server, *[page("a", "t"), (410, {})] * 2, timeout=0).items("/things"))


def test_passing_trouble_is_retried(server):
    assert client(server, (429, {}), (500, {"message": "etcdserver: leader changed"}), (200, {})).get("/x") == {}


@pytest.mark.parametrize(("status", "code"), [(429, "api_unreachable"), (403, "api_denied"), (422, "step_failed")])
def test_lasting_trouble_ends_with_its_cause(server, status, code):
    with pytest.raises(ApiError, match="the cause") as caught:
        client(server, (status, {"message": "the cause"}), timeout=0.2).get("/x")
    assert caught.value.code == code


def test_a_conflict_is_retried_on_what_is_read_anew_until_the_deadline(server):
    client(server, (409, {}), (200, {"n": 5}), (200, {})).update("/x", lambda old: {"n": old["n"] + 1}, {"n": 1})
    assert [json.loads(body) for method, _, _, body in server.asked if method == "PUT"] == [{"n": 2}, {"n": 6}]
    with pytest.raises(ApiError, match="409"):
        client(server, (409, {}), timeout=0).update("/x", dict, {"n": 1})


def test_what_has_gone_is_no_error(server):
    api = client(server, (404, {}))
    assert (api.get("/x"), api.update("/x", dict, {"n": 1}), api.delete("/x")) == (None, None, False)
    assert list(api.items("/x")) == []


def test_discovery_names_a_dead_extension_and_goes_on(server):
    api, dead = client(server), {"groupVersion": "metrics.k8s.io/v1"}
    pods = [{"name": name, "kind": "Pod", "namespaced": True} for name in ("pods", "pods/log")]
    server.script = {
        "/apis": (200, {"groups": [{"preferredVersion": dead, "versions": [dead]}]}),
        "/api/v1": (200, {"resources": pods}),
        "/apis/metrics.k8s.io/v1": (503, {}),
    }
    assert resources.discover(api) == ([resources.PODS], ["metrics.k8s.io/v1"])
