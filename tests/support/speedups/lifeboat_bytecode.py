"""Compiles each source text once. Standard library only, Python 3.9 and later, and importing it turns it on.

Python keeps no bytecode for a zip, so every module call would compile all of its payload again. An entry is named
after the text it was made from, so it cannot go stale. The code still comes from the payload, and only from there.
"""

import _imp
import contextlib
import functools
import marshal
import os
import sys
import zipimport

# One folder for each user: nobody runs code that another has stored.
_FOLDER = os.environ.get("LIFEBOAT_BYTECODE_DIR") or f"/var/tmp/lifeboat-bytecode-{os.geteuid()}"
_PYTHON = f"{sys.version} {sys.flags.optimize}".encode()


def remembered(purpose, source, make):
    """Return make(), which must depend on source alone and give something that marshal can store."""
    source = _PYTHON + (source.encode() if isinstance(source, str) else source)
    # hashlib takes longer to import than a payload takes to load.
    path = f"{_FOLDER}/{purpose}-{len(source)}-{_imp.source_hash(0, source).hex()}"
    with contextlib.suppress(OSError, EOFError, ValueError, TypeError), open(path, "rb") as file:
        if os.fstat(file.fileno()).st_uid == os.geteuid():
            return marshal.loads(file.read())
    value = make()
    with contextlib.suppress(OSError):
        os.makedirs(_FOLDER, 0o700, exist_ok=True)
        partial = f"{path}.{os.urandom(8).hex()}"
        with open(partial, "xb") as file:
            file.write(marshal.dumps(value))
        os.replace(partial, path)
    return value


def compiled(path, source, compile_source=zipimport._compile_source):
    code = remembered("code", source, lambda: compile_source(path, source))
    # As importlib does for a .pyc that has moved: each payload is unpacked somewhere new.
    _imp._fix_co_filename(code, path)
    return code


zipimport._compile_source = compiled
# An import unpacks and compiles its file twice, the first time only to learn its name.
zipimport._get_module_code = functools.lru_cache(maxsize=1)(zipimport._get_module_code)
