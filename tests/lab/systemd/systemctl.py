"""Usage: systemctl.py ARG... Passes its arguments to the manager of the host at $LIFEBOAT_HOST_ROOT.

It starts thousands of times in a test run, and importing json and socket would triple what each start costs.
"""

import _socket
import marshal
import posix
import sys


def main() -> int:
    try:
        # A socket's path may have 107 bytes, fewer than a test's folder can take.
        posix.chdir(posix.environ[b"LIFEBOAT_HOST_ROOT"] + b"/run/systemd")
        connection = _socket.socket(_socket.AF_UNIX)
        connection.connect("private")
        connection.sendall(marshal.dumps(sys.argv[1:]))
        with open(connection.detach(), "rb") as answer:
            reply = marshal.load(answer)
    except (OSError, EOFError):
        print("Failed to connect to bus: Host is down", file=sys.stderr)
        return 1
    sys.stderr.writelines(line + "\n" for line in reply["stderr"])
    sys.stdout.writelines(line + "\n" for line in reply["stdout"])
    return int(reply["status"])


if __name__ == "__main__":
    sys.exit(main())
