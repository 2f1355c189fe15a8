"""Move a 2 GB snapshot from a worker to three servers, as `restore` does and with `ssh cat` through the controller."""

import hashlib
import os
import shlex

from tests.bench import figures
from tests.lab.commands import each, run, wait_for
from tests.support.hosts import SERVERS
from tests.support.runbooks import Operator

TARGET = 1.5
_SIZE, _SOURCE = 2_000_000_000, "/srv/large.db"


def _place_snapshot(lab, folder):
    """The cluster's own, with random pages after its last, and a checksum over it all."""
    path = folder / "large.db"
    lab.etcdctl(SERVERS[0], "snapshot", "save", path)
    body, padding = path.read_bytes()[:-32], os.urandom(1 << 20)
    checksum = hashlib.sha256()
    with path.open("wb") as file:
        for chunk in [body, *[padding] * ((_SIZE - len(body)) >> 20)]:
            file.write(chunk)
            checksum.update(chunk)
        file.write(checksum.digest())
    run("sh", "-c", f"{shlex.join(lab.ssh_command('w1'))} 'umask 077; cat >{_SOURCE}' <{path}")
    path.unlink()


def _largest_process():
    """In bytes, among those that take part, on the controller and on the hosts."""
    return 1024 * max(map(int, run("ps", "-o", "rss=", "-C", "ansible-playbook,python3,ssh,sshd,sftp,scp,dd").split()))


def _clear(lab):
    script = (
        "pkill -9 python3; pkill -9 etcd[u]tl; sleep 0.3; rm -rf /var/lib/lifeboat /var/lib/etcd/lifeboat /srv/copy.db"
    )
    each(lambda host: lab.run(host, script, check=False), [*SERVERS, "w1"])


def measure(lab, folder):
    _clear(lab)  # An earlier restore's journal would look like a finished transfer.
    _place_snapshot(lab, folder)
    operator, sizes = Operator(lab.inventory, folder), []
    command = operator.run("restore", snapshot=_SOURCE).expect("planned").printed_command

    def have_it():
        sizes.append(_largest_process())
        return all('"stage": {' in (lab.disk(host) / "var/lib/lifeboat/journal.json").read_text() for host in SERVERS)

    def ours():
        process = operator.start_until(command, "Step 2, fetch the snapshot")
        seconds = figures.timed(lambda: wait_for("every server to have the file", have_it, 600, 0.5))
        operator.kill(process)
        run("rm", "-rf", folder / "tmp")
        _clear(lab)
        return seconds

    def baseline():
        first, second, third = (f"{shlex.join(lab.ssh_command(host))} 'cat >/srv/copy.db'" for host in SERVERS)
        script = f"{shlex.join(lab.ssh_command('w1'))} cat {_SOURCE} | tee >({first}) >({second}) | {third}; wait"
        seconds = figures.timed(lambda: run("bash", "-c", script))
        _clear(lab)
        return seconds

    figures.report("Moving 2 GB against ssh cat", *figures.alternate(ours, baseline, figures.rounds(3)), TARGET)
    print(f"  the largest process had {max(sizes) / 1e6:.0f} MB")
