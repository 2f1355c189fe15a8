"""Recovery bundles, seen with the real `age` and `tar`."""

import base64
import json

from tests.lab import tools
from tests.lab.commands import run


def new_key(path):
    """Write an identity, and return its recipient."""
    keygen = tools.require(tools.age_bin) / "age-keygen"
    run(keygen, "-o", path)
    return run(keygen, "-y", path).strip()


def unpack(bundle, key, folder):
    """As the documentation says. Returns the manifest."""
    folder.mkdir()
    script = 'set -o pipefail; "$0" -d -i "$1" "$2" | tar -x -C "$3"'
    run("bash", "-c", script, tools.require(tools.age_bin) / "age", key, bundle, folder)
    return json.loads((folder / "manifest.json").read_text())


def copy_from(lab, stored, path):
    """stored is one of a report's `bundles`."""
    path.write_bytes(base64.b64decode(lab.run(stored["host"], f"base64 {stored['path']}")))


def variables(path, **values):
    """The arguments that pass these variables in a file, so that a printed command keeps them."""
    path.write_text(json.dumps({f"lifeboat_{name}": value for name, value in values.items()}))
    return "-e", f"@{path}"
