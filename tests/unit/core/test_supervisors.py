"""The pure parts of RKE2 and K3s: configuration, command lines, tokens and the verdict on a reset."""

import base64
import contextlib
import hashlib
import json
import random
import shlex
import string

import pytest
from ansible_collections.lifeboat.kube.plugins.module_utils._distributions.rke2_k3s import (
    command_line,
    discovery,
    reset,
    tokens,
)
from ansible_collections.lifeboat.kube.plugins.module_utils._distributions.rke2_k3s.folders import Folders
from ansible_collections.lifeboat.kube.plugins.module_utils._errors import LifeboatError
from ansible_collections.lifeboat.kube.plugins.module_utils._host import environment
from ansible_collections.lifeboat.kube.plugins.plugin_utils._evidence import bootstrap, election, s3
from ansible_collections.lifeboat.kube.plugins.plugin_utils._evidence.supervisor_config import Config
from ansible_collections.lifeboat.kube.plugins.plugin_utils._evidence.supervisor_layout import SupervisorHost
from ansible_collections.lifeboat.kube.plugins.plugin_utils._secrets import read_s3
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

PRINTABLE = string.ascii_letters + string.digits + string.punctuation + " "
ADMITTED = {"server": "old", "node": "old-agent", "ca_hashes": ["a" * 64]}


@pytest.fixture(params=range(20))
def rng(request):
    return random.Random(request.param)


def word(rng):
    return "w" + "".join(rng.choices(PRINTABLE, k=rng.randint(0, 20)))


def config(*texts, argv=(), **variables):
    return Config("k3s", [(f"{n}.yaml", text) for n, text in enumerate(texts)], ["k3s", "server", *argv], variables)


def test_the_command_line_beats_the_files_and_they_the_environment():
    assert config(K3S_URL="env").get("server") == "env"
    assert config("server: file", K3S_URL="env").get("server") == "file"
    assert config("server:", K3S_URL="env").get("server") == ""
    assert config("server: file", argv=["-s", "flag"]).get("server") == "flag"
    assert not config("etcd-s3: yes", argv=["--etcd-s3=false"]).is_on("etcd-s3")
    assert config("token: 0644").get("token") == "420"


def test_a_plus_appends_until_a_plain_key_discards_it_all():
    texts = ["etcd-arg: a=1", "etcd-arg+: [b=2, --a=3]"]
    assert config(*texts, argv=["--etcd-arg", "c=4"]).all("etcd-arg") == ["a=1", "b=2", "--a=3", "c=4"]
    assert config(*texts).component_argument("etcd", "a") == "3"
    assert config(*texts, "etcd-arg: d=5").all("etcd-arg") == ["d=5"]


def test_flags_are_found_and_removed_in_any_spelling(rng):
    names = ["server", "token", "node-ip", "tls-san", "cluster-init"]
    argv, expected = ["k3s", "--debug", "server"], {"debug": ["true"]}
    for name in rng.choices(names, k=8):
        flag = rng.choice([f"--{name}", *(f"-{short}" for short, long in command_line.ALIASES.items() if long == name)])
        value = "true" if name == "cluster-init" else rng.choice([word(rng), "server", "agent"])
        argv += [flag] if name == "cluster-init" else rng.choice([[flag, value], [f"{flag}={value}"]])
        expected.setdefault(name, []).append(value)
    assert (command_line.role(argv), command_line.flags(argv)) == ("server", expected)
    expected.pop("token", None)
    assert command_line.flags(command_line.without(argv, "token".__eq__)) == expected


def test_a_units_command_survives_the_installers_quoting_and_ours(rng):
    words, added = [word(rng).replace("$", "").replace("%", "") for _ in range(4)], word(rng).replace("`", "")
    lines = "".join(f"\t{shlex.quote(each)} \\\n" for each in words)
    unit = "[Unit]\nExecStart=no\n[Service]\nExecStartPre=-/bin/no\n"
    unit += f"ExecStart=/bin/k3s \\\n# a comment\n server \\\n{lines}\nUser=x"
    command = environment.service_command([unit.replace("\n", rng.choice(["\n", "\r\n"])), "[Service]\nNice=1"])
    extended = f"{command} {environment.quote_word(added)}"
    assert environment.split_command(extended, {}) == ["/bin/k3s", "server", *words, added]
    assert environment.service_command([unit, "[Service]\nExecStart=\nExecStart=/bin/other"]) == "/bin/other"


def test_variables_in_a_units_command_expand_as_in_systemd():
    argv = environment.split_command("-/bin/k3s $MANY x${ONE} 'a$ONE' $NONE", {"MANY": "a 'b c'", "ONE": "1 2"})
    assert argv == ["/bin/k3s", "a", "b c", "x1 2", "a$ONE"]


def test_a_reset_keeps_the_units_flags_but_no_secret_no_server_and_no_s3():
    unit = "k3s server -s https://a -t hunter2 --agent-token=hunter2 --etcd-s3 --etcd-s3-secret-key hunter2"
    argv = reset.arguments([*unit.split(), "--secrets-encryption"], "/t", "/s.db")
    assert "hunter2" not in " ".join(argv)
    assert command_line.flags(argv) == {
        "secrets-encryption": ["true"],
        "cluster-reset": ["true"],
        "server": [""],
        "etcd-s3": ["false"],
        "log": [""],
        "token-file": ["/t"],
        "cluster-reset-restore-path": ["/s.db"],
    }


DONE = "Managed etcd cluster membership has been reset, restart without --cluster-reset flag now"


@pytest.mark.parametrize(
    ("script", "complaint"),
    [
        (f"echo 'level=info msg=\"{DONE}\"'", None),
        (f"echo 'level=error msg=\"Shutdown request received: {DONE}\"'", None),
        ("echo 'level=error msg=\"Shutdown request received: terminated\"'", "ended with 0 and no success"),
        (f"echo '{DONE}'; exit 1", "ended with 1"),
        ('echo level=error msg=noise; echo "level=fatal msg=bad $K3S_TOKEN"; echo panic; exit 1', r"bad \(token\)$"),
        ("exec sleep 60", "did not finish"),
    ],
)
def test_a_reset_has_succeeded_only_if_it_says_so_and_runs_once(tmp_path, script, complaint):
    (tmp_path / "token").write_text("hunter2\n")
    service = {"argv": ["sh", "-c", f"umask >>{tmp_path}/runs; {script}", "server"], "environment": {}}
    timeout = 0.5 if "sleep" in script else 60
    with pytest.raises(LifeboatError, match=complaint) if complaint else contextlib.nullcontext():
        reset.run(service, "k3s", str(tmp_path / "token"), None, str(tmp_path / "log"), timeout)
    assert (tmp_path / "runs").read_text() == "0022\n"


@pytest.mark.parametrize(
    ("own", "role", "user"),
    [
        ("old", "server", None),
        (None, "server", None),
        (f"K10{'a' * 64}::server:old", "agent", None),
        ("old-agent", "agent", None),
        (f"K10{'b' * 64}::abcdef.0123456789abcdef", "agent", None),
        ("old-agent", "server", "server"),
        ("rotated", "agent", "node"),
        (f"K10{'b' * 64}::server:old", "server", "server"),
    ],
)
def test_a_token_is_overridden_only_if_the_restored_cluster_would_refuse_it(own, role, user):
    admitted = tokens.for_agent(ADMITTED, own) if role == "agent" else ADMITTED
    assert tokens.replacement(own, admitted, role) == (user and f"K10{'a' * 64}::{user}:{ADMITTED[user]}")


def test_an_agent_is_not_sent_the_servers_password():
    assert "old" not in tokens.for_agent(ADMITTED, "rotated").values()


def test_a_bootstrap_record_opens_in_both_formats_and_damage_is_named(rng):
    content, password, salt, nonce = rng.randbytes(50), word(rng), rng.randbytes(8).hex().encode(), rng.randbytes(12)
    encoded = base64.b64encode(content).decode()
    plain = json.dumps({"New": {"Timestamp": "2026-01-01T00:00:00Z", "Content": encoded}, "Old": encoded})
    key = hashlib.pbkdf2_hmac("sha1", password.encode(), salt, 4096, 32)
    record = salt + b":" + base64.b64encode(nonce + AESGCM(key).encrypt(nonce, plain.encode(), None))
    assert bootstrap.open_record(record, password) == {"New": content, "Old": content}
    with pytest.raises(LifeboatError, match="damaged or unfinished"):
        bootstrap.open_record(record[: rng.randrange(len(record) - 4)], password)


def test_a_node_password_is_compared_with_its_scrypt_hash():
    digest = base64.b64encode(hashlib.scrypt(b"right", salt=b"\x01\x02", n=16, r=8, p=1)).decode().rstrip("=")
    assert bootstrap.password_fits(f"$1:0102:4:8:1:{digest}", "right")
    for stored, password in ((f"$1:0102:4:8:1:{digest}", "wrong"), (f"$1:0102:40:8:1:{digest}", "right"), ("", "")):
        assert not bootstrap.password_fits(stored, password)


def test_the_secret_counts_only_while_no_other_s3_setting_is_given():
    text = "etcd-s3: true\netcd-s3-config-secret: s\netcd-s3-retention: 9\netcd-s3-region: us-east-1"
    assert (s3.secret_name(config(text)), s3.from_config(config(text))) == ("s", None)
    with_keys = config(text, AWS_ACCESS_KEY_ID="k")
    assert (s3.secret_name(with_keys), s3.from_config(with_keys)["access_key"]) == (None, "k")
    assert s3.from_config(config("etcd-s3-bucket: off")) is None


def test_s3_goes_by_the_units_proxy_and_the_clusters_keys_stay_with_its_endpoint():
    found = config("{etcd-s3: true, etcd-s3-endpoint: s3.test, etcd-s3-access-key: k}", HTTPS_PROXY="p", no_proxy="n")
    own = s3.as_the_service_connects(s3.from_config(found), s3.proxy_variables(found.environment))
    assert (own["proxy"], own["no_proxy"], own["instance_profile"]) == ("p", "n", False)
    assert s3.as_the_service_connects(s3.from_config(found), s3.proxy_variables({}))["proxy"] == "none"
    assert s3.overridden(own, {"bucket": "b"}) == {**own, "bucket": "b"}
    assert s3.overridden(own, {"endpoint_url": "other.test"}) == {"endpoint_url": "other.test"}
    assert s3.overridden(own, False) is None


def test_lifeboat_s3_is_read_as_people_type_it():
    assert read_s3('{"Bucket": "b"}') == read_s3("bucket: b\r\n") == read_s3({"bucket": "b", "region": None})
    assert [read_s3(value) for value in (None, "", "False", False)] == [None, None, False, False]
    for bad in ("hunter2", ["x"], True, "{secret_key:hunter2}", "a: [hunter2"):
        with pytest.raises(LifeboatError) as raised:
            read_s3(bad)
        assert "hunter2" not in raised.value.message + raised.value.fix


def test_the_election_is_stable_and_needs_a_winner():
    def steps(**positions):
        results = {host: {"position": position, "problem": "Lost."} for host, position in positions.items()}
        return [{"step": "elect", "host": host, "error": None, "result": each} for host, each in results.items()]

    assert election.settled(steps(c=[9, 1], a=[8, 5], b=[9, 1], d=None)) == {"seed": "b"}
    with pytest.raises(LifeboatError, match="a: Lost"):
        election.settled(steps(a=None))


def test_the_users_files_come_from_the_last_walk_that_set_any_aside(tmp_path):
    own = ["tls/root-ca.key", "tls/oidc-ca.crt", "tls/etcd/mine.pem", "cred/webhook.kubeconfig"]
    generated = ["tls/server-ca.key", "tls/etcd/client.crt", "tls/client-k3s-controller.crt", "cred/passwd"]
    for name in own + generated:
        path = tmp_path / "server/lifeboat/first/aside" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    (tmp_path / "server/db/lifeboat/second/aside").mkdir(parents=True)
    places = [place for _, place in Folders(str(tmp_path)).users_files()]
    assert sorted(places) == sorted(f"{tmp_path}/server/{name}" for name in own)


def k3s_layout(folder, text):
    (folder / "config.yaml").write_text(f"cluster-init: true\ndata-dir: {folder}\n{text}")
    raw = discovery.collect("k3s", None, str(folder / "config.yaml"), [])
    host = SupervisorHost({"hostname": "h", "addresses": ["192.0.2.1", "192.0.2.2"], "supervisor": raw})
    return host.layout({"state_dir": "/s", "snapshot_dir": None})


def test_a_members_address_is_the_one_that_its_etcd_listens_on(tmp_path):
    (tmp_path / "server/db/etcd").mkdir(parents=True)
    (tmp_path / "server/db/etcd/config").write_text("listen-peer-urls: https://127.0.0.1:2380,https://192.0.2.2:2380")
    assert k3s_layout(tmp_path, "flannel-iface: eth1")["supervisor"]["url"] == "https://192.0.2.2:6443"


def test_a_default_that_is_spelled_out_is_no_mismatch_between_servers(tmp_path):
    def critical(text):
        return k3s_layout(tmp_path, text)["supervisor"]["critical"]

    assert critical("") == critical("cluster-dns: 10.43.0.10\ndisable: traefik")
    assert critical("") not in (critical("cluster-dns: 10.43.0.11"), critical("disable: [traefik, servicelb]"))
