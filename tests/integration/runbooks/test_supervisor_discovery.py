"""node_info on the configuration of RKE2 and K3s, with nothing installed."""

from tests.support.modules import call, codes


def config(folder, text, **drop_ins):
    (folder / "config.yaml.d").mkdir(parents=True)
    if text is not None:
        (folder / "config.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
    for name, content in drop_ins.items():
        (folder / "config.yaml.d" / name.replace("_", ".")).write_text(content)
    return {"config_file": folder / "config.yaml", "state_dir": folder / "state"}


def test_node_info_from_a_configuration_alone(tmp_path):
    token_file = tmp_path / "the token"
    token_file.write_text("hunter2\n")
    (tmp_path / "real").mkdir()
    (tmp_path / "real/etcd-snapshot-n-1700000000.zip").write_bytes(b"x")
    (tmp_path / "real/etcd-snapshot-n-1800000000.part").write_bytes(b"x")
    (tmp_path / "link").symlink_to("real")
    as_saved_on_windows = (
        "\ufeffserver: https://first.test:9345\r\ntoken: hunter2\r\nnode-name: Mixed-Case\r\netcd-s3: yes\r\n"
        "etcd-s3-bucket: early\r\netcd-s3-secret-key: hunter2\r\netcd-s3-access-key: hunter2\r\n"
        "etcd-s3-proxy: http://me:hunter2@proxy.test:3128\r\n"
    )
    drop_ins = {
        "50-rancher_yaml": '{\n\t"etcd-s3-bucket": "late",\n\t"disable-apiserver": true\n}',
        "60_YML": f"data-dir: {tmp_path}/data/\netcd-snapshot-dir: {tmp_path}/link",
        "70_yaml_bak": "etcd-s3-bucket: ignored",
    }
    aliased = f"x: &path {token_file}\ntoken-file: *path\nserver: https://a.test:6443\ndisable-etcd: true"
    full, no_bucket, sqlite, external, plane, secret, broken, no_token = call(
        tmp_path,
        "node_info",
        config(tmp_path / "rke2", as_saved_on_windows, **drop_ins),
        config(tmp_path / "a", None, only_yaml="etcd-s3: true\netcd-s3-bucket:\n"),
        {**config(tmp_path / "b", "token: hunter2"), "distribution": "k3s"},
        config(tmp_path / "k3s", "datastore-endpoint: postgres://k3s:hunter2@db.test/k3s"),
        config(tmp_path / "c", aliased.encode("utf-16")),
        config(tmp_path / "d", "etcd-s3: true\netcd-s3-config-secret: s3-settings"),
        config(tmp_path / "e", "token: [hunter2"),
        config(tmp_path / "f", f"token-file: {tmp_path}/nothing"),
    )
    assert {name: full[name] for name in ("distribution", "roles", "node_name", "server_url", "rancher_managed")} == {
        "distribution": "rke2",
        "roles": ["etcd"],
        "node_name": "mixed-case",
        "server_url": "https://first.test:9345",
        "rancher_managed": True,
    }
    assert (full["data_dir"], full["snapshot_dir"]) == (f"{tmp_path}/data", f"{tmp_path}/link")
    assert [each["created"] for each in full["snapshots"]] == [1700000000]
    assert (full["s3"]["bucket"], full["s3"]["proxy"], codes(full)) == ("late", "http://proxy.test:3128", [])

    assert (no_bucket["data_dir"], codes(no_bucket)) == ("/var/lib/rancher/rke2", [("s3_bucket_empty", "warning")])
    assert no_bucket["snapshot_dir"] == "/var/lib/rancher/rke2/server/db/snapshots"
    for result, name in ((sqlite, "SQLite"), (external, "external")):
        assert codes(result) == [("datastore_not_etcd", "blocker")]
        assert name in result["findings"][0]["message"]
    assert (plane["distribution"], plane["roles"], codes(plane)) == ("k3s", ["control_plane"], [])
    assert (secret["s3"], codes(secret)) == (None, [("s3_secret_only", "warning")])
    assert codes(broken) == codes(no_token) == [("config_invalid", "blocker")]


def test_snapshot_dir_info_knows_what_the_server_cannot_do(tmp_path):
    (tmp_path / "real").mkdir()
    (tmp_path / "link").symlink_to("real")
    paths = [f"{tmp_path}/link", f"{tmp_path}/link/", f"{tmp_path}/custom", f"{tmp_path}/server/db/snapshots"]
    results = call(tmp_path, "snapshot_dir_info", *({"path": path, "distribution": "k3s"} for path in paths))
    assert [codes(result) for result in results] == [
        [("snapshot_dir_symlink", "warning")],
        [("snapshot_dir_symlink", "info")],
        [("snapshot_dir_missing", "warning")],
        [("snapshot_dir_missing", "info")],
    ]
