"""Usage: systemctl.py ARG... Passes its arguments to the manager of the host at $LIFEBOAT_HOST_ROOT."""

import json
import os
import socket
import sys


def main() -> int:
    try:
        # A socket's path may have 107 bytes, fewer than a test's folder can take.
        os.chdir(os.path.join(os.environ["LIFEBOAT_HOST_ROOT"], "run/systemd"))
        with socket.socket(socket.AF_UNIX) as connection:
            connection.connect("private")
            connection.sendall(json.dumps(sys.argv[1:]).encode() + b"\n")
            reply = json.loads(connection.makefile().readline())
    except (OSError, ValueError):
        print("Failed to connect to bus: Host is down", file=sys.stderr)
        return 1
    sys.stderr.writelines(line + "\n" for line in reply["stderr"])
    sys.stdout.writelines(line + "\n" for line in reply["stdout"])
    return int(reply["status"])


if __name__ == "__main__":
    sys.exit(main())
