"""One pass of a Restore, from scaling Rancher down to scaling it up."""

from __future__ import annotations

import random
import time
from collections.abc import Callable
from contextlib import suppress

from tests.lab.commands import each, wait_for
from tests.lab.errors import LabError
from tests.lab.rancher.api import Api, ApiError, Json, path
from tests.lab.rancher.archive import Archive
from tests.lab.rancher.logs import Log
from tests.lab.rancher.objects import CRDS
from tests.lab.rancher.resource_sets import gather, member_name

_ROLES = ("GlobalRole", "RoleTemplate")
_REDEPLOY = {
    "fleet.cattle.io/v1alpha1": "redeployAgentGeneration",
    "provisioning.cattle.io/v1": "redeploySystemAgentGeneration",
}


class RestorePass:
    def __init__(self, api: Api, log: Log, archive: Archive, merges_versions: bool, failure: str | None) -> None:
        self._api = api
        self._log = log
        self._archive = archive
        self._merges_versions = merges_versions
        self._failure = failure
        self._restored: set[str] = set()
        self._with_status: set[tuple[str, str]] = set()

    def run(self, spec: Json) -> None:
        replicas = self._scale_down()
        phases: dict[str, Callable[[], None]] = {
            "CRDs": self._restore_crds,
            "cluster-scoped resources": lambda: self._restore_objects(namespaced=False),
            "namespaced resources": lambda: self._restore_objects(namespaced=True),
        }
        try:
            for what, phase in phases.items():
                self._log.info(f"Starting to restore {what}")
                try:
                    phase()
                except LabError as error:
                    if not spec.get("ignoreErrors"):
                        self._log.error(f"Error restoring {what} {error}")
                        raise LabError(f"error restoring {what}, check logs for exact error") from None
                    self._scale_up(replicas)
                    self._log.warning(f"Skipping error when restoring {what} {error}")
            if spec.get("prune") is not False:
                try:
                    self._prune(spec.get("deleteTimeoutSeconds", 0))
                except LabError as error:
                    raise LabError(f"error pruning during restore: {error}") from None
        finally:
            self._scale_up(replicas)

    def _scale_down(self) -> dict[str, int]:
        replicas = {}
        for ref in self._archive.resource_set.get("controllerReferences") or []:
            where = path(ref["apiVersion"], ref["resource"], ref["name"], ref.get("namespace", ""))
            if found := self._api.find(where):
                replicas[where] = found["spec"]["replicas"]
                self._log.info(f"Scaling down controllerRef {ref['apiVersion']}/{ref['resource']}/{ref['name']} to 0")
                self._api.patch(where, {"spec": {"replicas": 0}})
        return replicas

    def _scale_up(self, replicas: dict[str, int]) -> None:
        for where, count in replicas.items():
            self._log.info(f"Scaling up controllerRef {where.removeprefix('/apis/')} to {count}")
            with suppress(ApiError):
                self._api.patch(where, {"spec": {"replicas": count}})

    def _restore_crds(self) -> None:
        crds = {name: body for name, body in self._archive.objects.items() if _is_crd(name)}
        for name in random.sample(list(crds), len(crds)):
            spec = crds[name]["spec"]
            if "preserveUnknownFields" in spec:
                spec["preserveUnknownFields"] = False
                for version in spec["versions"]:
                    anything = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
                    version["schema"] = {"openAPIV3Schema": anything}
            if self._merges_versions and (live := self._api.find(_location(name))):
                known = {version["name"] for version in spec["versions"]}
                spec["versions"] += [
                    {**v, "storage": False} for v in live["spec"]["versions"] if v["name"] not in known
                ]
            try:
                self._write(name, crds[name])
            except LabError as error:
                raise LabError(f"restoreCRDs: {error}") from None
            self._restored.add(name)
            for version in spec["versions"]:
                if "status" in version.get("subresources", {}):
                    self._with_status.add((f"{spec['group']}/{version['name']}", spec["names"]["kind"]))
        wanted = {body["metadata"]["name"] for body in crds.values()}
        wait_for("the CRDs to become available", lambda: wanted <= self._established(), 60)

    def _established(self) -> set[str]:
        return {
            crd["metadata"]["name"]
            for crd in self._api.list(CRDS)
            for condition in crd["status"].get("conditions") or []
            if (condition["type"], condition["status"]) == ("Established", "True")
        }

    def _restore_objects(self, namespaced: bool) -> None:
        if namespaced and self._failure:
            raise LabError(self._failure)
        waiting = {
            name: self._owners(body)
            for name, body in self._archive.objects.items()
            if not _is_crd(name) and (name.count("/") == 2) == namespaced and not _is_skipped(body)
        }
        errors = []
        # Whatever waits for an owner that never comes is left out without a word.
        while ready := [name for name, owners in waiting.items() if owners <= self._restored]:
            for name in ready:
                del waiting[name]
                body = self._archive.objects[name]
                try:
                    _customize(body)
                    self._write(name, body)
                    self._restored.add(name)
                except LabError as error:
                    what = f"{body['metadata']['name']} of type {_type(name)}: {error}"
                    self._log.error(f"Error restoring resource {what}")
                    errors.append(f"error restoring {what}")
        if errors:
            raise LabError(f"[{' '.join(errors)}]")

    def _owners(self, body: Json) -> set[str]:
        references = body["metadata"].get("ownerReferences", [])
        names = [None if ref["kind"] in _ROLES else self._owner(body, ref) for ref in references]
        pending = {name for name in names if name and name not in self._restored}
        if None in names and not pending:
            del body["metadata"]["ownerReferences"]
        return pending

    def _owner(self, body: Json, reference: Json) -> str | None:
        try:
            resource = self._api.resource(reference["apiVersion"], reference["kind"], timeout=0)
        except ApiError as error:
            self._log.error(f"Error getting ownerRef for object {body['metadata']['name']}: {error}")
            return None
        namespace = body["metadata"].get("namespace", "") if resource["namespaced"] else ""
        return member_name(reference["apiVersion"], resource["name"], reference["name"], namespace)

    def _write(self, name: str, body: Json) -> None:
        where, metadata = _location(name), body["metadata"]
        self._log.info(f"restoreResource: Restoring {metadata['name']} of type {_type(name)}")
        if body["kind"] == "Secret" and body.get("type") == "fleet.cattle.io/cluster-registration-values":
            return
        metadata.pop("deletionGracePeriodSeconds", None)
        for reference in metadata.get("ownerReferences", []):
            owner = self._owner(body, reference)
            if not (found := owner and self._api.find(_location(owner))):
                self._log.warning(f"Resource {metadata['name']} will be restored without ownerReferences")
                del metadata["ownerReferences"]
                break
            reference["uid"] = found["metadata"]["uid"]
        step = "getting"
        try:
            if live := self._api.find(where):
                step, metadata["resourceVersion"] = "updating", live["metadata"]["resourceVersion"]
                written = self._api.request("PUT", where, body)
            else:
                step = "creating"
                written = self._api.request("POST", where.rpartition("/")[0], body)
            if (body["apiVersion"], body["kind"]) in self._with_status and body.get("status") is not None:
                step = "updating status"
                self._api.request("PUT", f"{where}/status", {**written, "status": body["status"]})
        except ApiError as error:
            raise LabError(f"restoreResource: err {step} resource {error}") from None

    def _prune(self, timeout: int) -> None:
        live = gather(self._api, self._archive.resource_set.get("resourceSelectors") or [])
        extra = sorted(set(live) - set(self._archive.objects))
        for name in extra:
            self._log.info(f"Marking resource {name.removesuffix('.json')} for deletion")
        locations = [_location(name) for name in extra]
        try:
            each(self._api.delete, locations)
        except ApiError as error:
            self._log.error(f"Error pruning resources: {error}")
        time.sleep(timeout)
        each(self._force_delete, locations)

    def _force_delete(self, where: str) -> None:
        try:
            self._api.patch(where, {"metadata": {"finalizers": None}})
            self._api.delete(where)
        except ApiError as error:
            if error.status != 404:
                raise


def _split(name: str) -> tuple[str, str, str]:
    resource, _, version = name.partition("/")[0].partition("#")
    plural, _, group = resource.partition(".")
    return group, version, plural


def _type(name: str) -> str:
    return "{}/{}, Resource={}".format(*_split(name))


def _location(name: str) -> str:
    group, version, plural = _split(name)
    *namespace, short = name.removesuffix(".json").split("/")[1:]
    return path(f"{group}/{version}".lstrip("/"), plural, short, "".join(namespace))


def _is_crd(name: str) -> bool:
    return name.startswith("customresourcedefinitions.")


def _is_skipped(body: Json) -> bool:
    metadata = body["metadata"]
    if body["kind"] == "Deployment" and metadata.get("namespace") == "cattle-system":
        return bool(metadata["name"].endswith(("rancher", "rancher-webhook")))
    return body["kind"] in _ROLES and body.get("builtin") in (True, "true")


def _customize(body: Json) -> None:
    if body["kind"] == "ServiceAccount":
        body.pop("secrets", None)
    elif body["kind"] == "Cluster" and (counter := _REDEPLOY.get(body["apiVersion"])):
        spec = body.setdefault("spec", {})
        spec[counter] = spec.get(counter, 0) + 1
    elif body["kind"] == "Cluster" and body["apiVersion"] == "management.cattle.io/v3":
        body["metadata"].setdefault("annotations", {})["io.cattle.agent.force.deploy"] = "true"
