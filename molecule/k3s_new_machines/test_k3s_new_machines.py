"""e2 and c1 come back with bare units. e1, which every `--server` flag names, does not."""

from tests.lab.minio import Minio
from tests.support import bundles

UNIT = "/etc/systemd/system/k3s.service"
# What the install script leaves when it is given no flags and no token.
BARE = rf"""
rm -rf /etc/rancher /var/lib/rancher /var/lib/lifeboat
: >{UNIT}.env
sed -i "/^\s*'.*' \\\\$/d" {UNIT}
systemctl daemon-reload
! grep -e --node-ip {UNIT}
"""


def test_the_settings_of_the_old_units_come_back(cluster, lab, operator, tmp_path):
    key, heirs = tmp_path / "key.txt", ["e2", "c1"]
    cluster.write("before")
    with Minio(tmp_path / "minio", False, lab.gateway, lab.in_network()) as minio:
        given = bundles.variables(tmp_path / "s3.json", s3=minio.settings(), bundle_identity=str(key))
        operator.run("snapshot", *given, bundle_recipients=bundles.new_key(key)).expect("saved")

        for lost in ("e1", "a1"):
            lab.power_off(lost)
        cluster.on(heirs, "systemctl --quiet disable k3s")
        cluster.kill_all(*heirs)
        cluster.on(heirs, BARE)
        operator.apply("restore", *given, new="e2,c1", powered_off="e1,a1").expect("restored")
    assert (cluster.read(), cluster.members("e2")) == ("before", ["e2"])
    assert f"server: https://{lab.addresses['e2']}:6443\n" in cluster.run("c1", f"cat {cluster.config}")
    assert cluster.temporary_files(heirs) == []
