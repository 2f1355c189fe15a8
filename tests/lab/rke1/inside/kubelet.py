"""kubelet: register the Node once, report it Ready, and renew its Lease. It runs no pods."""

import datetime
import http.client
import json
import os
import socket
import ssl
import sys
import time

_SSL = "/etc/kubernetes/ssl"
_LEASES = "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases"
_RENEWAL = 2


class Kubelet:
    def __init__(self, flags):
        self._name = flags["--hostname-override"]
        self._address = flags.get("--node-ip") or socket.gethostbyname(socket.gethostname())
        self._tls = ssl.create_default_context(cafile=f"{_SSL}/kube-ca.pem")
        self._tls.load_cert_chain(f"{_SSL}/kube-node.pem", f"{_SSL}/kube-node-key.pem")
        self._registered = False

    def _send(self, method, path, body, tolerate=0):
        kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
        connection = http.client.HTTPSConnection("127.0.0.1", 6443, context=self._tls, timeout=5)
        try:
            connection.request(method, path, json.dumps(body), {"Content-Type": kind})
            response = connection.getresponse()
            if response.status >= 400 and response.status != tolerate:
                raise OSError(f"{method} {path}: {response.read().decode()}")
            return response.status != tolerate
        finally:
            connection.close()

    def _register(self, now):
        labels = {"kubernetes.io/hostname": self._name, "kubernetes.io/os": "linux", "kubernetes.io/arch": "amd64"}
        self._send("POST", "/api/v1/nodes", {"metadata": {"name": self._name, "labels": labels}}, tolerate=409)
        times = dict.fromkeys(("lastHeartbeatTime", "lastTransitionTime"), f"{now:%Y-%m-%dT%H:%M:%SZ}")
        status = {
            "conditions": [{"type": "Ready", "status": "True", "reason": "KubeletReady", **times}],
            "addresses": [
                {"type": "InternalIP", "address": self._address},
                {"type": "Hostname", "address": self._name},
            ],
            "nodeInfo": {"kubeletVersion": os.environ["LAB_KUBERNETES_VERSION"], "operatingSystem": "linux"},
        }
        self._send("PATCH", f"/api/v1/nodes/{self._name}/status", {"status": status})
        self._registered = True

    def report(self):
        now = datetime.datetime.now(datetime.timezone.utc)
        if not self._registered:
            self._register(now)
        spec = {"holderIdentity": self._name, "leaseDurationSeconds": 40, "renewTime": f"{now:%Y-%m-%dT%H:%M:%S.%fZ}"}
        lease = {"metadata": {"name": self._name}, "spec": spec}
        if not self._send("PATCH", f"{_LEASES}/{self._name}", lease, tolerate=404):
            self._send("POST", _LEASES, lease)


if __name__ == "__main__":
    kubelet = Kubelet(dict(word.split("=", 1) for word in sys.argv[1:]))
    while True:
        try:
            kubelet.report()
            time.sleep(_RENEWAL)
        except (OSError, http.client.HTTPException) as error:
            print(error, file=sys.stderr)
            time.sleep(0.5)
