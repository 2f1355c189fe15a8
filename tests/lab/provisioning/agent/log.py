"""Lines as logrus writes them to the journal."""

import json
import sys
import time


def line(level: str, message: str) -> None:
    now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    sys.stdout.write(f'time="{now}" level={level} msg={json.dumps(message)}\n')
    sys.stdout.flush()
