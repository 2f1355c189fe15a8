"""The hosts and the operator's folder are lost. The bundle gives back what `rke` needs."""

import shutil

from tests.support import bundles
from tests.support.rke1 import Rke1

# Docker and its images stay.
DESTROY = """
docker ps -aq | xargs -r docker rm --force --volumes
rm -rf /etc/kubernetes /var/lib/etcd /var/lib/lifeboat /opt/rke
"""


def test_the_refusal_names_a_way_that_works(lab, tmp_path):
    (tmp_path / "rke").mkdir()
    cluster, key = Rke1(lab, tmp_path / "rke"), tmp_path / "key.txt"
    operator = cluster.operator(tmp_path)
    cluster.write("before")
    with cluster.s3(tmp_path / "minio", folder="prod") as minio:
        saved = operator.run("snapshot", rke_config=cluster.config, bundle_recipients=bundles.new_key(key))
        stored = saved.expect("saved").report["bundles"][0]
        assert stored["url"].partition(f"{minio.bucket}/")[2] in cluster.keys_in(minio)
        bundles.copy_from(lab, stored, tmp_path / "bundle.age")
        lost = {path.name: path.read_text() for path in (cluster.config, cluster.state)}
        cluster.on(cluster.hosts, DESTROY)
        cluster.config.unlink()
        cluster.state.unlink()
        shutil.rmtree(cluster.folder / ".lifeboat", ignore_errors=True)

        settings = minio.settings(prefix="prod", aws_ca_bundle=minio.ca_file.read_text())
        given = bundles.variables(tmp_path / "s3.json", s3=settings, bundle_identity=str(key))
        refused = operator.run("restore", *given, new="r1,r2").expect("blocked", {"distribution_unsupported"})
        assert stored["url"] in refused.findings("blocker")[0]["fix"]

        bundles.unpack(tmp_path / "bundle.age", key, tmp_path / "by-hand")
        assert {path.name: path.read_text() for path in (tmp_path / "by-hand/rke").iterdir()} == lost
        operator.apply("restore", rke_config="by-hand/rke/cluster.yml").expect("restored")
    assert cluster.read() == "before"
