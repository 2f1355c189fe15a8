"""Usage: connect.py ADDRESS PORT. An ssh ProxyCommand that hands its connection over and exits (ProxyUseFdpass)."""

import socket
import sys

if __name__ == "__main__":
    address, port = sys.argv[1:]
    try:
        # A host that is on answers at once, from the kernel, however busy it is.
        connection = socket.create_connection((address, int(port)), timeout=2)
    except OSError as error:
        sys.exit(f"ssh: connect to host {address} port {port}: {error}")
    connection.settimeout(None)
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    socket.send_fds(socket.socket(fileno=sys.stdout.fileno()), [b"\0"], [connection.fileno()])
