"""Passes connections on to ADDRESS:PORT, and holds the first answer that outgrows BYTES until told to drop it."""

import contextlib
import socket
import sys
import threading

_once = threading.Lock()


def _pump(source, target, limit):
    passed = 0
    with contextlib.suppress(OSError):
        while data := source.recv(16384):
            target.sendall(data)
            passed += len(data)
            if passed > limit and _once.acquire(blocking=False):
                print("midway", flush=True)
                sys.stdin.readline()
                break
    with contextlib.suppress(OSError):
        target.shutdown(socket.SHUT_RDWR)


def main(address, port, limit):
    with socket.create_server((address, 0)) as listener:
        print(listener.getsockname()[1], flush=True)
        while True:
            client = listener.accept()[0]
            try:
                server = socket.create_connection((address, int(port)))
            except OSError:
                client.close()
                continue
            for ends in ((client, server, float("inf")), (server, client, int(limit))):
                threading.Thread(target=_pump, args=ends, daemon=True).start()


if __name__ == "__main__":
    main(*sys.argv[1:])
