"""Spares ansible-playbook work that it repeats in every run. What it runs and what it sends stay the same."""

import importlib
import importlib.machinery
import io
import marshal
import os
import pickle
import zipfile

from lifeboat_bytecode import compiled, remembered

_COLLECTION = "ansible_collections.lifeboat.kube"


def _read(path):
    with open(path, "rb") as file:
        return file.read()


def _contents(root):
    paths = (f"{folder}/{name}" for folder, _, names in os.walk(root, followlinks=True) for name in names)
    return [(path[len(root) :], _read(path)) for path in sorted(paths) if "/__pycache__/" not in path]


def _patch_payloads(module):
    """Scan a module's imports once for each state of all the files that the scan could find."""
    scan = module.recursive_finder

    def scan_once(name, fqn, source, archive, *rest, **options):
        if not fqn.startswith(f"{_COLLECTION}."):
            return scan(name, fqn, source, archive, *rest, **options)

        def really_scan():
            with zipfile.ZipFile(io.BytesIO(), "w") as found:
                result = pickle.dumps(scan(name, fqn, source, found, *rest, **options))
                return result, [(each.filename, each.date_time, found.read(each)) for each in found.infolist()]

        (collection,) = importlib.import_module(_COLLECTION).__path__
        roots = {module._MODULE_UTILS_PATH, *module.module_utils_loader._get_paths(subdirs=False)}
        folders = [*sorted(roots), f"{collection}/plugins/module_utils", f"{collection}/meta"]
        inputs = [fqn, module.__version__, bytes(source), _read(__file__), [_contents(each) for each in folders]]
        # Later formats depend on reference counts.
        result, files = remembered("payload", marshal.dumps(inputs, 2), really_scan)
        for filename, date_time, content in files:
            archive.writestr(zipfile.ZipInfo(filename, date_time), content, archive.compression)
        return pickle.loads(result)

    module.recursive_finder = scan_once


def _patch_collection_loader(module):
    """It keeps no bytecode."""

    def compile_once(source, filename, mode, **options):
        return compiled(filename, source, lambda *_: compile(source, filename, mode, **options))

    module.compile = compile_once


def _patch_routing(module):
    """Ansible's own routing table is thousands of lines of YAML."""
    parse = module._meta_yml_to_dict
    module._meta_yml_to_dict = lambda text, name: remembered("routing", text, lambda: parse(text, name))


_PATCHES = {
    "ansible.executor.module_common": _patch_payloads,
    "ansible.utils.collection_loader._collection_finder": _patch_collection_loader,
    "ansible.utils.collection_loader._collection_meta": _patch_routing,
}


def install():
    """Patch Ansible's modules as it imports them: it is particular about the order."""
    execute = importlib.machinery.SourceFileLoader.exec_module

    def execute_and_patch(loader, module):
        execute(loader, module)
        if patch := _PATCHES.get(module.__name__):
            patch(module)

    importlib.machinery.SourceFileLoader.exec_module = execute_and_patch
