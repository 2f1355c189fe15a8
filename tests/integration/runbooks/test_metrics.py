from tests.support.reports import Page, samples


def test_metrics_outlive_a_failure_and_a_failed_write_fails_the_run(start, tmp_path):
    cluster, operator = start(members=1)
    operator.inventory = None
    # A host outside the play, with the bare Python that the cluster's hosts have.
    monitor = tmp_path / "monitor.ini"
    python = cluster.hosts["etcd1"].root / "bin/python"
    monitor.write_text(f"monitor ansible_connection=local ansible_python_interpreter={python}\n")
    path = operator.folder / "metrics/lifeboat_snapshot.prom"

    def snapshot(*arguments, **variables):
        # The lab gives a host this address only while it is off.
        inventories = ["-i", str(cluster.inventory), "-i", str(monitor), "-e", "ansible_host=127.0.0.1"]
        return operator.run("snapshot", *inventories, *arguments, hosts="etcd1", label="prod", **variables)

    assert snapshot("--check", metrics_dir="metrics").code == 0 and not path.parent.exists()

    (file,) = snapshot(metrics_dir=path.parent, metrics_host="monitor").expect("saved").report["saved"]
    first = samples(path)["prod"]
    assert (first["last_run_success"], first["size_bytes"]) == (1, file["size"])

    run = snapshot(metrics_dir="metrics", metrics_host="monitor").expect("failed", {"metrics_failed"})
    assert "metrics is a relative path" in run.output and len(run.report["saved"]) == 1
    assert "metrics_failed monitor" in Page((operator.reports / "snapshot.html").read_text()).texts["findings"]

    cluster.hosts["etcd1"].power_off()
    assert snapshot(metrics_dir="metrics").outcome == "blocked"
    (last,) = samples(path).values()
    assert last["last_run_success"] == 0 and last["last_run_timestamp_seconds"] > first["last_run_timestamp_seconds"]
    assert last["last_success_timestamp_seconds"] == first["last_success_timestamp_seconds"] > 0
