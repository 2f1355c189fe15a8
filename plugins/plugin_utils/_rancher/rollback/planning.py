"""Planning a rollback or, on a cluster with no Rancher, a migration."""

from __future__ import annotations

from collections.abc import Iterator

from ....module_utils._errors import LifeboatError
from ....module_utils._findings import Finding, blocker, info, warning
from ....module_utils._types import Json
from ... import _awx
from ..._output.loss import loss_lines
from ..._output.text import rows
from .. import backups, operator, storage
from ..archive.reader import Archive
from ..crds import conflicts
from ..run import Proposal, Run
from . import keys, pruning, release, restores
from .helm import Helm, image_version
from .server import Server


def source(run: Run, wanted: str) -> storage.Source:
    """Read once in a run."""
    if "source" not in run.memory:
        run.memory["source"] = storage.resolve(run, wanted)
    found: storage.Source = run.memory["source"]
    return found


def _crds(run: Run, definitions: list[Json], merges: bool) -> tuple[list[Json], list[Finding]]:
    """An operator that merges versions would pass without us, but not the older Rancher's own CRDs."""
    found: list[Finding] = []
    migrated = []
    every, _ = conflicts.find(run.api, definitions)
    for conflict in every:
        own = [each for each in definitions if each["metadata"]["name"] == conflict["name"]]
        problems = [each for each in conflicts.find(run.api, own)[1] if each["code"] != "crd_stored_version"]
        if merges and any(each["severity"] == "blocker" for each in problems):
            fix = "This operator keeps the newer version in the CRD. Migrate it afterwards with crd_migrate."
            found += [warning(each["code"], each["message"], fix) for each in problems]
            continue
        migrated.append({name: conflict[name] for name in ("name", "missing", "target", "objects")})
        message = f"{conflict['name']} is stored as {', '.join(conflict['missing'])}, which the backup lacks."
        found += [info("crd_stored_version", message, "The plan migrates it."), *problems]
    return migrated, found


def _identity(server: Server, archive_info: Json) -> Iterator[Finding]:
    now, then = server.setting("server-url"), archive_info.get("server_url")
    if now and then and now.rstrip("/") != then.rstrip("/"):
        fix = "Choose another backup. If you mean to replace this Rancher with that one, accept this."
        yield blocker("snapshot_foreign", f"The backup is of the Rancher at {then}, and this is {now}.", fix)


def _release(run: Run, deployment: Json | None, archive_info: Json) -> Json:
    namespace, name = run.options["rancher_namespace"], run.options["rancher_release"]
    helm = Helm(run, namespace, name)
    history = helm.history()
    if deployment and not history:
        fix = "Set lifeboat_rancher_release. If a GitOps tool installs Rancher, restore by hand after crd_migrate."
        raise LifeboatError(f"Helm has no release {name} in {namespace}.", fix, "helm_unusable")
    if history and not deployment:
        message = f"The Helm release {name} exists, but its Deployment does not, so this is no fresh cluster."
        raise LifeboatError(message, f"Run `helm rollback {name} -n {namespace}`, or uninstall it.", "helm_unusable")
    return release.choose(run, helm, history, archive_info, image_version(deployment))


def _preview(run: Run, proposal: Proposal, archive: Archive, prunes: bool) -> None:
    names = archive.names
    doomed = pruning.difference(pruning.selected(run.api, archive.filters), names) if prunes else []
    kept = keys.needed(run.api, [proposal.details["backup"]["location"], storage.location(run)])
    doomed = [each for each in doomed if each[0] != "secrets" or each[1:] not in kept]
    revived = pruning.difference(names, pruning.present(run.api, names))
    proposal.loss = {"lost": pruning.summary(doomed), "revived": pruning.summary(revived)}
    proposal.report["pruned"] = [dict(zip(("kind", "namespace", "name"), each)) for each in doomed]
    if clusters := [name for kind, _, name in doomed if kind.startswith("clusters.")]:
        message = f"Pruning deletes clusters that were added since the backup: {', '.join(sorted(set(clusters)))}."
        proposal.findings.append(warning("rancher_clusters_pruned", message, "Import them again afterwards."))


def propose(run: Run) -> Proposal:
    proposal, found = Proposal(operator.operator_findings(run)), operator.find(run.api)
    if "/k8s/clusters/" in run.api.configuration.host:
        fix = "Use the cluster's own kubeconfig, such as /etc/rancher/rke2/rke2.yaml from one of its servers."
        proposal.findings.append(
            blocker("config_invalid", "The kubeconfig goes through Rancher, which will stop.", fix)
        )
    if not found:
        return proposal
    chosen = source(run, run.options["backup"] or "latest")
    proposal.findings += chosen.findings
    archive = chosen.archive if chosen.archive and chosen.archive.info["valid"] else None
    if not chosen.filename or (chosen.archive and not archive):
        return proposal
    namespace, name, facts = (
        run.options["rancher_namespace"],
        run.options["rancher_release"],
        archive.info if archive else {},
    )
    server = Server(run, namespace, name)
    deployment = server.deployment()
    details = proposal.details = {
        "namespace": namespace,
        "release": name,
        "in_place": bool(deployment),
        "backup": {
            **{field: getattr(chosen, field) for field in ("filename", "location", "encryption_secret", "reference")},
            "sha256": facts.get("sha256"),
        },
        "ends": restores.unfinished(run.api),
        "export_dir": run.options["export_dir"] or "lifeboat-exports",
        "migrations": [],
    }
    if deployment:
        proposal.findings += [*_identity(server, facts), *backups.checks(run)]
    if archive:
        details["migrations"], problems = _crds(run, archive.crds, found.merges_crd_versions)
        proposal.findings += problems
        _preview(run, proposal, archive, bool(deployment))
    if details["migrations"] and _awx.ends_with_job(details["export_dir"], run.working_dir):
        message = f"The export of the objects that are migrated, in {details['export_dir']}, is deleted with this job."
        proposal.findings.append(warning("job_files_lost", message, _awx.EXPORT_FIX))
    try:
        details["helm"] = _release(run, deployment, facts)
    except LifeboatError as error:
        proposal.findings.append(blocker(error.code, error.message, error.fix))
        return proposal
    subject = [chosen.filename, facts.get("sha256"), namespace, name, details["in_place"], details["helm"]]
    proposal.subject = [*subject, details["ends"], [each["name"] for each in details["migrations"]]]
    return proposal


def _helm_row(helm: Json) -> str:
    if helm["chart"]:
        return f"install {helm['version']} from {helm['chart']['name']}"
    return (
        f"roll back to revision {helm['revision']}, {helm['version']}"
        if helm["revision"]
        else f"stays at {helm['version']}"
    )


def describe(proposal: Proposal) -> Iterator[str]:
    plan = proposal.details
    backup = plan["backup"]
    checked = f"sha256 {backup['sha256'][:16]}, read and verified" if backup["sha256"] else "NOT verified"
    yield from rows("Backup", [backup["reference"], checked])
    yield from rows("Helm", [_helm_row(plan["helm"])])
    migrations = [
        f"{each['name']}: rewrite {each['objects']} objects as {each['target']}" for each in plan["migrations"]
    ]
    yield from rows("CRDs", [*migrations, *([f"exported first to {plan['export_dir']}"] if migrations else [])])
    yield from rows("Restores", [f"delete {name}, which has not finished" for name in plan["ends"]])
    if proposal.loss:
        yield from loss_lines(proposal.loss)
    if plan["in_place"]:
        yield from rows("Changed", ["every other object in the backup is overwritten"])
        yield from rows("Outage", ["Rancher stops until it is rolled back. Downstream clusters keep running."])
        yield from rows("Undo", ["Roll back to the safety backup that is taken first."])
    else:
        yield from rows("Mode", ["A migration: nothing is pruned. Stop the old Rancher first."])
