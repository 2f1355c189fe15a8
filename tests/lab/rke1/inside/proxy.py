"""nginx-proxy: pass 127.0.0.1:6443 on to the first control plane that answers."""

import contextlib
import os
import select
import socket
import socketserver


class _Relay(socketserver.BaseRequestHandler):
    def handle(self):
        for address in os.environ["CP_HOSTS"].split(","):
            with contextlib.suppress(OSError), socket.create_connection((address, 6443), 2) as plane:
                plane.settimeout(None)
                other = {plane: self.request, self.request: plane}
                while True:
                    for source in select.select(list(other), [], [])[0]:
                        if not (data := source.recv(65536)):
                            return
                        other[source].sendall(data)


if __name__ == "__main__":
    socketserver.ThreadingTCPServer.allow_reuse_address = True
    socketserver.ThreadingTCPServer(("127.0.0.1", 6443), _Relay).serve_forever()
