"""Runs on the lab's network. Writes through whichever API server takes it, as a client behind a load balancer would.

Arguments: a kubeconfig, and the servers' addresses. Prints the time and the fate of each write.
"""

import base64
import http.client
import json
import ssl
import sys
import tempfile
import time
from pathlib import Path

import yaml


def _context(kubeconfig):
    config = yaml.safe_load(Path(kubeconfig).read_text())
    user, cluster = config["users"][0]["user"], config["clusters"][0]["cluster"]
    context = ssl.create_default_context(cadata=base64.b64decode(cluster["certificate-authority-data"]).decode())
    with tempfile.NamedTemporaryFile() as pair:
        pair.write(b"".join(base64.b64decode(user[f"client-{part}-data"]) for part in ("certificate", "key")))
        pair.flush()
        context.load_cert_chain(pair.name)
    return context


def _write(address, context):
    connection = http.client.HTTPSConnection(address, 6443, context=context, timeout=0.5)
    patch = json.dumps({"metadata": {"annotations": {"written": str(time.time())}}})
    try:
        connection.request(
            "PATCH", "/api/v1/namespaces/default", patch, {"Content-Type": "application/merge-patch+json"}
        )
        return connection.getresponse().status == 200
    except (OSError, http.client.HTTPException):
        return False
    finally:
        connection.close()


def main(kubeconfig, *addresses):
    context = _context(kubeconfig)
    while True:
        began = time.time()
        is_good = any(_write(address, context) for address in addresses)
        print(json.dumps([time.time() if is_good else began, is_good]), flush=True)
        time.sleep(0.2)


if __name__ == "__main__":
    main(*sys.argv[1:])
