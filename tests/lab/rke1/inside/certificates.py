"""cert-deployer: turn variables into files. A file that exists stays as it is."""

import os
from pathlib import Path

_SSL = Path("/etc/kubernetes/ssl")
_SUFFIXES = {"KUBE": ".pem", "KUBECFG": ".yaml"}

if __name__ == "__main__":
    _SSL.mkdir(0o755, exist_ok=True)
    for variable, text in os.environ.items():
        if suffix := _SUFFIXES.get(variable.partition("_")[0]):
            path = _SSL / (variable.lower().replace("_", "-") + suffix)
            if not path.exists():
                path.touch(0o600)
                path.write_text(text)
    if "ETCD_UID" in os.environ:
        (_SSL / "kube-ca.pem").chmod(0o644)
        for path in _SSL.glob("kube-etcd*.pem"):
            os.chown(path, int(os.environ["ETCD_UID"]), int(os.environ["ETCD_GID"]))
