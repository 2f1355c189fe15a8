"""`make demo`: snapshot a real etcd cluster on loopback, break it, and restore it with the production playbooks."""

from __future__ import annotations

import shlex
import sys
import tempfile
import time
from pathlib import Path

from kubernetes import client, config

from tests.lab.errors import LabError
from tests.lab.loopback import LoopbackCluster
from tests.support.runbooks import Operator, Run

# Leaves the changes and the collection's own words.
_QUIET = {"ANSIBLE_DISPLAY_OK_HOSTS": "false", "ANSIBLE_DISPLAY_SKIPPED_HOSTS": "false"}
_ORDERS = {"order-1001", "order-1002", "order-1003"}


def _say(text: str) -> None:
    print(f"\n==> {text}", flush=True)


def _play(operator: Operator, command: list[str], outcome: str, blockers: tuple[str, ...] = ()) -> Run:
    print(f"$ {shlex.join(command)}", flush=True)
    run = operator.type(command)
    lines = run.output.partition("PLAY RECAP")[0].splitlines()
    noise = ("PLAY [", "included:", "changed:", "fatal:", "Origin:", "[ERROR]", "TASK [lifeboat.kube.internal : Fail")
    print(
        "\n".join(
            line.rstrip("* ") for line in lines if line.strip() and not line.startswith(noise) and not _is_source(line)
        )
    )
    return run.expect(outcome, blockers)


def _is_source(line: str) -> bool:
    """Newer Ansible quotes the failed task's source."""
    return line.split()[0].isdigit() or line.strip().startswith("^ column")


def _create(api: client.CoreV1Api, name: str) -> None:
    api.create_namespaced_config_map("shop", {"metadata": {"name": name}, "data": {"state": "paid"}})


def _names(cluster: LoopbackCluster) -> set[str]:
    return {item.metadata.name for item in _api(cluster).list_namespaced_config_map("shop").items}


def _api(cluster: LoopbackCluster) -> client.CoreV1Api:
    return client.CoreV1Api(config.new_client_from_config(str(cluster.kubeconfig)))


def _damaged_copy(snapshot: Path) -> Path:
    data = bytearray(snapshot.read_bytes())
    data[len(data) // 2] ^= 1
    copy = snapshot.parent.parent / "damaged.db"
    copy.write_bytes(data)
    return copy


def _story(cluster: LoopbackCluster, operator: Operator) -> None:
    api = _api(cluster)
    api.create_namespace({"metadata": {"name": "shop"}})
    for name in sorted(_ORDERS):
        _create(api, name)
    _say(f"The namespace shop holds {sorted(_names(cluster))}. Take a snapshot.")
    saved = _play(operator, operator.command("snapshot"), "saved").report["saved"][0]

    for name in _ORDERS:
        api.delete_namespaced_config_map(name, "shop")
    _create(api, "made-after-the-snapshot")
    _say(f"Somebody deletes the orders. It now holds {sorted(_names(cluster))}.")

    _say("A copy with one flipped bit is refused, and nothing stops.")
    damaged = _damaged_copy(Path(saved["path"]))
    _play(operator, operator.command("restore", snapshot=damaged), "blocked", ("snapshot_corrupt",))

    _say("Plan the restore of the good one.")
    plan = _play(operator, operator.command("restore", snapshot="latest"), "planned")
    _say("Paste the command that the plan has printed.")
    _play(operator, plan.printed_command, "restored")
    _say("Verify it once more, as you might the next morning.")
    _play(operator, operator.command("verify"), "verified")
    if _names(cluster) != _ORDERS:
        raise LabError(f"the namespace holds {sorted(_names(cluster))} after the restore")
    _say(f"The namespace shop holds {sorted(_names(cluster))} again.")


def main() -> int:
    started = time.monotonic()
    _say("Start three etcd members and a kube-apiserver on loopback. The first run downloads them.")
    try:
        with tempfile.TemporaryDirectory(prefix="lifeboat-") as folder, LoopbackCluster(Path(folder)) as cluster:
            _story(cluster, Operator(cluster.inventory, folder, _QUIET))
    except LabError as error:
        print(f"The demo failed: {error}", file=sys.stderr)
        return 1
    _say(f"Stopped and cleaned up, after {time.monotonic() - started:.0f} s.")
    return 0


if __name__ == "__main__":
    sys.exit(main())
