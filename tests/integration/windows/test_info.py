import codecs
import json

import pytest

from tests.lab.commands import wait_for
from tests.lab.files import write
from tests.lab.windows.host import BOOT_KEY

CONFIG = r"c:\etc\rancher\rke2\config.yaml"
SERVICE = r"Services\rke2"
MACHINE = r"Control\Session Manager\Environment"


@pytest.fixture
def info(powershell, host):
    return lambda **order: powershell("Invoke-Info", {"config_file": None, "also_read": [], **order}, on=host)[0]


def test_a_running_agent(host, info):
    answer = info()
    assert (answer["hostname"], answer["addresses"], answer["leftovers"]) == ("WIN1", [host.address], [])
    assert (answer["can_control"], answer["node_password"]) == (True, "password-of-win1\n")
    assert [(each["name"], each["depends_on"]) for each in answer["services"]] == [
        ("rke2", ["rancher-wins"]),
        ("rancher-wins", []),
        ("csiproxy", []),
    ]
    assert answer["unit"]["argv"] == [answer["unit"]["program"], "agent", "--config", CONFIG]
    assert answer["unit"]["active"] and answer["unit"]["enabled"]
    assert -2 < answer["unit"]["age"] < 60
    assert host.manager.calls == []


def test_a_host_without_rke2(host, info):
    with host.lock:
        host.manager.power_off()
        host.manager.services.clear()
    del host.registry[SERVICE]
    host.path(CONFIG).unlink()
    answer = info()
    assert (answer["unit"], answer["services"], answer["texts"], answer["leftovers"]) == (None, [], [], [])


def test_a_service_that_is_hidden_from_the_login_is_not_taken_for_absent(host, info):
    del host.manager.services["rke2"]
    assert info()["error"]["code"] == "host_unreadable"


def test_a_filtered_token_cannot_control(host, info):
    host.set_administrator(False)
    assert info()["can_control"] is False


def test_the_boot_id_changes_only_with_a_boot(host, info):
    first = info()["boot_id"]
    assert info()["boot_id"] == first
    host.reboot()
    assert info()["boot_id"] != first
    del host.registry[BOOT_KEY]
    assert info()["boot_id"].startswith("20")


def test_leftovers_are_only_rke2s_own(host, info):
    host.outlive_stop("kubelet")
    host.stop_by_hand()
    with host.lock:
        host.manager.spawn(host.path(r"C:\var\lib\rancher\rke2-other\bin\containerd"))
    wait_for("the others to end", lambda: len(host.manager.processes) == 2, 10, interval=0.05)
    answer = info()
    assert (answer["unit"]["active"], answer["leftovers"]) == (False, ["kubelet"])


def test_which_file_is_the_configuration(host, info):
    host.registry[SERVICE]["ImagePath"] = r"C:\usr\local\bin\rke2 agent"
    assert info()["config_path"] == r"C:\etc\rancher\rke2\config.yaml"
    host.registry[SERVICE]["ImagePath"] += r' -c="C:\by flag.yaml"'
    assert info()["config_path"] == r"C:\by flag.yaml"
    host.registry[MACHINE]["rke2_config_file"] = "/machine.yaml"
    assert info()["config_path"] == "/machine.yaml"
    host.registry[SERVICE]["Environment"] = ["RKE2_CONFIG_FILE=C:/a=b.yaml", "HTTP_PROXY=private"]
    assert info()["unit"]["environment"] == {"RKE2_CONFIG_FILE": "C:/a=b.yaml"}
    write(host.path("/ordered.yaml"), "debug: true\n")
    assert info(config_file=r"\ordered.yaml")["texts"] == [[r"\ordered.yaml", "debug: true\n"]]


def test_drop_ins_in_load_order_and_any_encoding(host, info):
    text = "node-label: [é]\r\n"
    contents = {
        "10-[x].yml": codecs.BOM_UTF8 + text.encode(),
        "Z.YAML": text.encode("utf-16"),
        "_.yaml": codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
        "a.yaml": text.encode(),
    }
    folder = host.path(CONFIG + ".d")
    (folder / "folder.yaml").mkdir(parents=True)
    for name, content in {**contents, "b.yaml.bak": b"no"}.items():
        (folder / name).write_bytes(content)
    host.path(CONFIG).unlink()
    assert info()["texts"] == [[f"{CONFIG}.d\\{name}", "node-label: [é]\n"] for name in contents]


def test_an_oversized_configuration_is_refused(host, info):
    write(host.path(CONFIG), "#" * (4 * 2**20 + 1))
    assert info()["error"]["code"] == "config_invalid"


def test_the_files_that_the_configuration_names(host, info):
    write(host.path(CONFIG), json.dumps({"token-file": r"C:\one", "data-dir": r"C:\my data"}))
    host.registry[SERVICE].update(ImagePath="rke2.exe agent --token-file /two", Environment=["RKE2_TOKEN_FILE=c:/gone"])
    for name in ("one", "two", "three"):
        write(host.path(name), name)
    certificate = (host.manager.data_dir / "agent/client-kubelet.crt").read_text()
    key = (host.manager.data_dir / "agent/client-kubelet.key").read_text()
    write(host.path("my data/agent/client-kubelet.crt"), certificate + key + certificate)
    answer = info(also_read=["C:/three", "c:/three", "C:/etc"])
    assert answer["files"].pop(answer["default_data_dir"] + "/agent/server-ca.crt")
    assert answer["files"] == {
        r"C:\one": "one",
        "/two": "two",
        "c:/gone": None,
        "C:/three": "three",
        "c:/three": "three",
        "C:/etc": None,
        r"C:\my data/agent/client-kubelet.crt": certificate * 2,
        r"C:\my data/agent/server-ca.crt": None,
        answer["default_data_dir"] + "/agent/client-kubelet.crt": certificate,
    }


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("token-file: C:\\a, b#c # why\n", ["C:\\a, b#c"]),
        ("token-file: 'C:\\it''s'\n", ["C:\\it's"]),
        ('"token-file" : "C:\\\\new"\n', ["C:\\new"]),
        ("{server: x, token-file: /a, debug: true}", ["/a"]),
        ("token-file: >-\n  /a\n", ["/a"]),
        ("token-file: # why\n  /a\n", ["/a"]),
        ("token-file: /a\ntoken-file: /b\n", ["/a", "/b"]),
        ("token-file:\nserver: x\n", []),
        ("# token-file: /a\nagent-token-file: /b\n", []),
    ],
)
def test_the_scan_reads_a_value_as_yaml_does(powershell, text, values):
    assert powershell("Find-Key", text, "token-file") == values


@pytest.mark.parametrize(
    ("line", "words"),
    [
        (r'"C:\Program Files\rke2.exe" agent -c "C:\a b"', [r"C:\Program Files\rke2.exe", "agent", "-c", r"C:\a b"]),
        (r"C:\Program Files\rke2.exe  agent", [r"C:\Program Files\rke2.exe", "agent"]),
        (r'rke2.exe "C:\a b\\" x\"y "" \\server\c', ["rke2.exe", "C:\\a b\\", 'x"y', "", r"\\server\c"]),
    ],
)
def test_a_command_line_is_split_as_windows_does(powershell, line, words):
    assert powershell("Split-CommandLine", line) == words
