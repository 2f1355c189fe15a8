"""The CRD migration on a real API server, judged by the bytes in etcd."""

from __future__ import annotations

import base64
import itertools
import json
import os
import socket
import ssl
import threading
from contextlib import contextmanager
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import yaml
from ansible_collections.lifeboat.kube.plugins.module_utils._errors import LifeboatError
from ansible_collections.lifeboat.kube.plugins.plugin_utils._kube.api import Api, ApiError, in_parallel
from ansible_collections.lifeboat.kube.plugins.plugin_utils._kube.resources import CRDS
from ansible_collections.lifeboat.kube.plugins.plugin_utils._rancher.crds import (
    conflicts,
    definitions,
    fields,
    migration,
    rewrite,
    storage,
    versions,
)

from tests.lab import tools
from tests.lab.commands import wait_for
from tests.lab.loopback import LoopbackCluster
from tests.lab.pki import Authority
from tests.support import crds
from tests.support.modules import call, codes
from tests.unit.rancher import archives

FIXTURES = os.environ.get("LIFEBOAT_PUBLIC_FIXTURES")


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    root = tmp_path_factory.mktemp("crds")
    with tools.require(LoopbackCluster, root, members=1, etcd_version="3.5") as running:
        yield running


@pytest.fixture
def api(cluster):
    return Api({"kubeconfig": str(cluster.kubeconfig)}, 60)


class Upgraded:
    """One object is stored as v1, and three, with a field that v1 lacks, as v2."""

    def __init__(self, cluster, api, group, folder):
        self.cluster, self.api, self.group, self.folder, self.said = cluster, api, group, folder, []
        self.older, self.newer = crds.definition(group, "v1"), crds.definition(group, "v1", "v2")
        self.path = CRDS.path_of(self.older)
        self.v1 = crds.apply(api, self.older)
        crds.create(api, self.v1, ["old"], {"size": "s"})
        self.v2 = crds.apply(api, self.newer)
        crds.create(api, self.v2, ["a", "b", "c"], {"size": "m", "colour": "hunter2"})

    def migrate(self, *others, check_mode=False, **options):
        given = [self.older, *others]
        return migration.migrate(
            self.api, given, str(self.folder), check_mode=check_mode, say=self.said.append, **options
        )

    def state(self):
        return versions.stored(self.api.get(self.path)), crds.encodings(self.cluster, self.v1)

    def patch_status(self):
        patch = json.dumps({"status": {"storedVersions": ["v1"]}})
        self.cluster.kubectl("patch", "crd", self.v1.name, "--subresource=status", "--type=merge", "-p", patch)

    def exported_colours(self):
        exports = [json.loads(path.read_text())["items"] for path in self.folder.glob("*-objects.json")]
        return {item["metadata"]["name"] for items in exports for item in items if "colour" in item["spec"]}


BEFORE, AFTER = (["v1", "v2"], {"v1", "v2"}), (["v1"], {"v1"})


@pytest.fixture(scope="module")
def groups(cluster):
    """Made in advance: the API server holds up each create for 2 s during a CRD's first 5."""
    names = [f"g{number}.example.com" for number in range(16)]
    items = [crds.definition(name, "v1") for name in names]
    cluster.kubectl("create", "-f", "-", input=json.dumps({"apiVersion": "v1", "kind": "List", "items": items}))
    return itertools.chain(names, (f"more{number}.example.com" for number in itertools.count()))


@pytest.fixture
def case(cluster, api, groups, tmp_path):
    return Upgraded(cluster, api, next(groups), tmp_path / "export")


def test_a_migration_lets_the_older_crd_in_and_loses_no_object(case, api, cluster):
    with pytest.raises(ApiError, match="storedVersions"):
        crds.apply(api, case.older)
    (conflict,), _ = conflicts.find(api, [case.older, crds.definition("absent.example.com", "v1")])
    assert (conflict["missing"], conflict["objects"], conflict["dropped"]) == (["v2"], 4, {"spec.colour": 3})
    uids = [each["metadata"]["uid"] for each in crds.in_etcd(cluster, case.v1)]

    assert case.migrate(check_mode=True)["changed"]
    assert codes(case.migrate(accept_field_loss=False)) == [("crd_fields_dropped", "blocker")]
    assert (case.state(), case.folder.exists()) == (BEFORE, False)

    case.said.clear()
    assert codes(case.migrate()) == [("crd_fields_dropped", "warning")]
    assert "spec.colour (3)" in case.said[0]
    assert (case.state(), case.exported_colours()) == (AFTER, {"a", "b", "c"})
    assert [each["metadata"]["uid"] for each in crds.in_etcd(cluster, case.v1)] == uids
    assert {path.stat().st_mode & 0o777 for path in case.folder.iterdir()} == {0o600}
    assert case.migrate() == {"migrated": [], "findings": [], "changed": False}

    crds.apply(api, case.older)
    item = {"apiVersion": case.v1.api_version, "kind": "Widget", "metadata": {"name": "a"}, "spec": {"size": "m"}}
    cluster.kubectl("apply", "--server-side", "-f", "-", input=json.dumps(item))
    assert len(list(api.items(case.v1.path()))) == 4


def switched_by_hand(case):
    crds.apply(case.api, crds.definition(case.group, "v2", "v1"))
    case.patch_status()


def test_patching_the_status_alone_leaves_objects_unreadable(case, api):
    switched_by_hand(case)
    crds.apply(api, case.older)

    def is_unreadable():
        try:
            api.get(case.v1.path("default", "a"))
        except ApiError as error:
            return "invalid group/version" in error.message

    wait_for("the object to be unreadable", is_unreadable, 30)
    assert codes(case.migrate()) == [("crd_status_patched", "blocker")]
    crds.apply(api, case.newer)
    case.migrate()
    assert case.state() == AFTER


@pytest.mark.parametrize("edit", [switched_by_hand, Upgraded.patch_status])
def test_objects_hidden_by_a_patched_status_are_rewritten(case, edit):
    edit(case)
    assert case.state() == (["v1"], {"v1", "v2"})
    assert case.migrate()["changed"]
    assert case.state() == AFTER
    assert not case.migrate()["changed"]


class Killed(BaseException):
    pass


def test_it_resumes_after_a_kill_at_each_step_and_keeps_the_first_export(case, monkeypatch):
    def die(*_):
        raise Killed

    for module, step in (storage, "switch"), (storage, "await_switch"), (rewrite, "prove"), (storage, "record"):
        with monkeypatch.context() as patch, pytest.raises(Killed):
            patch.setattr(module, step, die)
            case.migrate()
        assert case.state()[0] == ["v1", "v2"]
    case.migrate()
    assert (case.state(), case.exported_colours()) == (AFTER, {"a", "b", "c"})


def test_writes_that_reach_a_lagging_server_are_repeated(case, api, monkeypatch):
    """The first pass runs while the storage version is still v2, as it is on a server that lags."""
    switch, rewrite_all = storage.switch, rewrite.rewrite_all

    def early(api, crd, target):
        rewrite_all(api, case.v1, ["v2"], lambda _: None, print)
        assert case.state()[1] == {"v2"}
        return switch(api, crd, target)

    monkeypatch.setattr(storage, "switch", early)
    monkeypatch.setattr(storage, "has_one_server", lambda _: False)
    monkeypatch.setattr(storage, "SETTLE_SEVERAL", 0.2)
    monkeypatch.setattr(rewrite, "rewrite_all", lambda *_: [])
    case.migrate()
    assert case.state() == AFTER


def test_a_late_object_is_exported_and_a_crd_that_is_switched_back_keeps_its_status(case, api, monkeypatch):
    switch = storage.switch

    def late(*arguments):
        crds.create(api, case.v2, ["late"], {"colour": "red"})
        return switch(*arguments)

    monkeypatch.setattr(storage, "switch", late)
    monkeypatch.setattr(rewrite, "prove", lambda *_: crds.apply(api, case.newer))
    result = case.migrate()
    assert (codes(result)[-1], result["migrated"]) == (("crd_migration_failed", "blocker"), [])
    assert (case.state()[0], case.exported_colours()) == (["v1", "v2"], {"a", "b", "c", "late"})


def test_an_object_that_cannot_be_rewritten_leaves_the_status_alone(case, api):
    locked = json.loads(json.dumps(case.newer))
    rule = {"rule": "self.metadata.name != 'b' || self.metadata.name != oldSelf.metadata.name"}
    locked["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["x-kubernetes-validations"] = [rule]
    crds.apply(api, locked)
    failure = case.migrate()["findings"][-1]
    assert (failure["code"], "widgets/b" in failure["message"]) == ("crd_migration_failed", True)
    assert case.state() == BEFORE


def test_a_dead_admission_webhook_is_found_before_anything_changes(case, api):
    rule = {"apiGroups": [case.group], "apiVersions": ["*"], "operations": ["UPDATE"], "resources": ["widgets"]}
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        hook = {"name": case.group, "rules": [rule], "sideEffects": "None", "admissionReviewVersions": ["v1"]}
        hook["clientConfig"] = {"url": f"https://127.0.0.1:{closed.getsockname()[1]}/"}
        path = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations"
        api.request("POST", path, {"metadata": {"name": case.group}, "webhooks": [hook]})
        wait_for("the webhook to be in force", lambda: not case.migrate(check_mode=True)["changed"], 30)
        assert codes(case.migrate())[-1] == ("crd_migration_failed", "blocker")
    assert (case.state(), case.folder.exists()) == (BEFORE, False)


def test_the_wait_ends_if_the_storage_version_never_changes(case, api):
    api.timeout = 0.3
    with pytest.raises(LifeboatError, match="still stores"):
        storage.await_switch(api, api.get(case.path), case.v1, 0)
    assert storage.has_one_server(api)


def test_one_crd_without_a_common_version_stops_them_all(case, api):
    crds.apply(api, crds.definition(f"z{case.group}", "v2"))
    result = case.migrate(crds.definition(f"z{case.group}", "v1"))
    assert (codes(result)[-1], result["changed"]) == (("crd_no_common_version", "blocker"), False)
    assert case.state() == BEFORE


def test_an_unusable_folder_stops_it_and_an_unserved_version_does_not(case, api):
    case.newer["spec"]["versions"][0]["served"] = False
    crds.apply(api, case.newer)
    case.folder.write_text("")
    with pytest.raises(LifeboatError, match="Nothing can be exported"):
        case.migrate()
    case.folder.unlink()
    case.migrate()
    assert case.state() == AFTER


class Converter(BaseHTTPRequestHandler):
    """v1 calls the colour its size."""

    def do_POST(self):
        review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request = review.pop("request")
        for item in request["objects"]:
            item["apiVersion"] = request["desiredAPIVersion"]
            if item["apiVersion"].endswith("/v1") and "colour" in item.get("spec", {}):
                item["spec"] = {"size": item["spec"]["colour"]}
        answer = {"uid": request["uid"], "result": {"status": "Success"}, "convertedObjects": request["objects"]}
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({**review, "response": answer}).encode())

    def log_message(self, *_):
        pass


@contextmanager
def converter(authority, folder):
    authority.issue("webhook", serves=["127.0.0.1"]).save(folder / "cert", folder / "key")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "cert", folder / "key")
    with ThreadingHTTPServer(("127.0.0.1", 0), Converter) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        server.socket.listen(64)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()


def test_a_dead_conversion_webhook_blocks_and_a_live_one_converts(case, api, cluster, tmp_path):
    authority = Authority("webhook")

    def convert_at(port):
        client = {
            "url": f"https://127.0.0.1:{port}/",
            "caBundle": base64.b64encode(authority.own.cert.encode()).decode(),
        }
        webhook = {"conversionReviewVersions": ["v1"], "clientConfig": client}
        api.patch(case.path, {"spec": {"conversion": {"strategy": "Webhook", "webhook": webhook}}})

    def is_down():
        return "crd_webhook_down" in [each["code"] for each in conflicts.find(api, [case.older])[1]]

    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        convert_at(closed.getsockname()[1])
        wait_for("the webhook to be noted", is_down, 30)
        assert (codes(case.migrate()), case.state()) == ([("crd_webhook_down", "blocker")], BEFORE)
    with converter(authority, tmp_path) as port:
        convert_at(port)
        wait_for("the webhook to answer", lambda: not is_down(), 30)
        assert (codes(case.migrate()), case.state()) == ([], AFTER)
        assert [each["spec"]["size"] for each in crds.in_etcd(cluster, case.v1)] == ["hunter2"] * 3 + ["s"]
        api.patch(case.path, {"spec": {"conversion": {"strategy": "None", "webhook": None}}})


@pytest.mark.skipif(not FIXTURES, reason="LIFEBOAT_PUBLIC_FIXTURES is not set")
def test_the_cluster_api_crds_of_rancher_2_6_4_go_back_to_2_6_3(cluster, api, tmp_path):
    older, newer = (definitions.load(str(Path(FIXTURES, f"crds/capi-rancher-v2.6.{n}.yaml"))) for n in (3, 4))
    for crd in newer:
        crd["spec"].pop("conversion", None)
    served = {resource.plural: resource for resource in in_parallel(partial(crds.apply, api), newer)}
    topology = {"class": "c", "version": "v1.22.0", "variables": [{"name": "n", "value": "v"}]}
    crds.create(api, served["clusters"], ["one", "two"], {"paused": True, "topology": topology})
    crds.create(api, served["machines"], ["m"], {"clusterName": "one", "bootstrap": {}, "infrastructureRef": {}})
    assert crds.encodings(cluster, served["clusters"]) == {"v1beta1"}

    result = migration.migrate(api, older, str(tmp_path), check_mode=False, say=print)
    assert codes(result) == [("crd_fields_dropped", "warning")]
    dropped = {each["name"]: each["dropped"] for each in result["migrated"]}
    assert (len(dropped), dropped["clusters.cluster.x-k8s.io"]) == (9, {"spec.topology.variables": 2})
    assert crds.encodings(cluster, served["clusters"]) | crds.encodings(cluster, served["machines"]) == {"v1alpha4"}
    restored = {resource.plural: resource for resource in in_parallel(partial(crds.apply, api), older)}
    assert [each["spec"]["paused"] for each in api.items(restored["clusters"].path())] == [True, True]


def test_the_modules(case, cluster, tmp_path):
    manifest = tmp_path / "manifest.yaml"
    secret = {"kind": "Secret", "stringData": {"key": "hunter2"}}
    text = yaml.safe_dump_all([secret, None, {"kind": "List", "items": [case.older]}])
    manifest.write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    (tmp_path / "damaged.tar.gz").write_text("no archive")
    given = {"kubeconfig": cluster.kubeconfig, "definitions": manifest}
    damaged = {"kubeconfig": cluster.kubeconfig, "archive": tmp_path / "damaged.tar.gz"}

    (tmp_path / "info").mkdir()
    found, unread, misused = call(tmp_path / "info", "crd_versions_info", given, damaged, {**given, **damaged})
    assert codes(found) == [("crd_stored_version", "blocker"), ("crd_fields_dropped", "warning")]
    assert (found["failed"], found["conflicts"][0]["stored"]) == (False, ["v1", "v2"])
    assert (unread["failed"], codes(unread)[0][1], misused["failed"]) == (False, "blocker", True)

    given["backup_dir"] = damaged["backup_dir"] = case.folder
    member = archives.CRD.replace("machines.cluster.x-k8s.io", case.v1.name)
    # Without its own CRD, which another test installs in other versions.
    others = {name: content for name, content in archives.complete().items() if name != archives.CRD}
    (tmp_path / "sound.tar.gz").write_bytes(archives.pack({**others, member: case.older}))
    sound = {**damaged, "archive": tmp_path / "sound.tar.gz"}
    results = call(tmp_path, "crd_migrate", damaged, {**given, "accept_field_loss": False}, sound, given)
    outcomes = [(each["failed"], each["changed"]) for each in results]
    assert outcomes == [(True, False), (True, False), (False, True), (False, False)]
    assert case.state() == AFTER


@pytest.mark.parametrize("given", ["/no/such/file", "a: [\nhunter2", "words\n", [{"metadata": {"name": "x"}}], 7])
def test_bad_definitions_are_refused_without_being_quoted(given):
    with pytest.raises(LifeboatError) as caught:
        definitions.load(given)
    assert "hunter2" not in caught.value.message


def test_crds_that_cannot_be_decrypted_are_a_blocker(tmp_path):
    (tmp_path / "a.tar.gz").write_bytes(archives.pack(archives.sealed(archives.complete(), archives.CRD)))
    options = {"archive": str(tmp_path / "a.tar.gz"), **dict.fromkeys(("s3", "encryption_config", "max_unpacked_size"))}
    assert codes({"findings": definitions.from_options(options)[1]}) == [("encryption_key_missing", "blocker")]


def test_definitions_may_be_text_with_a_bare_equals_sign():
    text = "kind: ConfigMap\nenum:\n- =\n---\n" + yaml.safe_dump(crds.definition("example.com", "v1"))
    assert definitions.load([text]) == [crds.definition("example.com", "v1")]


def test_dropped_fields_follow_the_pruning_rules_and_hide_map_keys():
    kept = {"x-kubernetes-preserve-unknown-fields": True, "properties": {"strict": {}}}
    inner = {"x-kubernetes-embedded-resource": True}
    schema = {"properties": {"map": {"additionalProperties": {"items": {}}}, "kept": kept, "inner": inner}}
    item = {
        "metadata": {"name": "n"},
        "map": {"secret": [{"x": 1}]},
        "kept": {"any": {"x": 1}, "strict": {"x": 1}},
        "inner": {"kind": "Pod", "x": 1},
    }
    assert fields.dropped(item, [schema]) == {"map.*[].x", "kept.strict.x", "inner.x"}
