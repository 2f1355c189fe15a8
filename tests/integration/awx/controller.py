"""A stand-in for AWX around the real ansible-runner. It reads the example's own templates, surveys and workflows."""

import json
import shutil
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import ansible_runner
import jinja2
import yaml

from tests.support.runbooks import Operator

EXAMPLE = Path(__file__).resolve().parents[3] / "examples/awx"
_DEADLINE = 600
# AWX's EVENT_STDOUT_MAX_BYTES_DISPLAY.
_SHOWN = 1024


class _Loader(yaml.SafeLoader):
    yaml_constructors = {**yaml.SafeLoader.yaml_constructors, "!unsafe": yaml.SafeLoader.construct_yaml_str}  # noqa: RUF012


DATA = {
    name: value
    for path in EXAMPLE.glob("controller/*.yml")
    for name, value in yaml.load(path.read_text(), _Loader).items()
}


def named(kind, name):
    return next(each for each in DATA[kind] if each["name"] == name)


def _answered(template, answers):
    """A survey's defaults, under the answers. AWX takes no answer to a question that it did not ask."""
    questions = DATA["surveys"][template["survey"]] if "survey" in template else []
    required = {each["variable"] for each in questions if each["required"]}
    assert required <= set(answers) <= {each["variable"] for each in questions}
    return {**{each["variable"]: each["default"] for each in questions if "default" in each}, **answers}


def _write_variables(path, variables, templated=False):
    """AWX marks all text as no template, unless ALLOW_JINJA_IN_EXTRA_VARS is `always`."""
    tag = "" if templated else "!unsafe "
    path.write_text("".join(f"{name}: {tag}{json.dumps(value)}\n" for name, value in variables.items()) or "{}")


@dataclass
class Job:
    status: str
    events: list

    @property
    def output(self):
        """What AWX shows: the start of each event, and not the process's output."""
        return "\n".join(event["stdout"][:_SHOWN] for event in self.events if event.get("stdout")).replace("\r", "")

    @property
    def artifacts(self):
        stats = [event for event in self.events if event["event"] == "playbook_on_stats"]
        return stats[0]["event_data"]["artifact_data"] if stats else {}

    @property
    def summary(self):
        return self.artifacts["lifeboat_summary"]

    def expect(self, outcome, *words):
        status = "failed" if outcome in ("blocked", "failed") else "successful"
        assert (self.status, self.artifacts.get("lifeboat_outcome")) == (status, outcome), self.output
        # The artifact has a space after a brace that could open a template.
        assert "".join(self.summary.split()) in "".join(self.output.split()), self.output
        assert [word for word in words if word not in " ".join(self.summary.split())] == [], self.summary
        return self


class Controller:
    def __init__(self, root, inventory):
        self.root, self.inventory = root, inventory
        # The inventory's variables, the built-in credentials' environment, and the recovery credential's fields.
        self.variables, self.environment, self.recovery = {}, {}, {}
        self.jobs = []

    def launch(self, name, **answers):
        """A job template by itself, as a schedule starts it."""
        template = named("job_templates", name)
        return self.run(template["playbook"], _answered(template, answers), recovers=template.get("recovers"))

    def workflow(self, name, **answers):
        """Run the plan node. Returns its job, and a function that approves it and so runs the apply node."""
        workflow = named("workflows", name)
        variables = _answered(workflow, answers)

        def node(identifier, artifacts, **options):
            template = named("job_templates", workflow[identifier])
            # The workflow's own variables beat the artifacts.
            merged = {**_answered(template, {}), **artifacts, **variables}
            return self.run(template["playbook"], merged, recovers=template.get("recovers"), **options)

        plan = node("plan", {})
        return plan, lambda artifacts=plan.artifacts, **options: node("apply", artifacts, **options)

    def _prepare(self, folder, variables, recovers, templated):
        shutil.copytree(EXAMPLE, folder / "project")
        for name in ("env", "home", "inventory/group_vars"):
            (folder / name).mkdir(parents=True)
        (folder / "inventory/hosts").write_text(self.inventory)
        (folder / "inventory/group_vars/all.json").write_text(json.dumps(self.variables))
        # How often the runner asks whether the job is cancelled.
        (folder / "env/settings").write_text("pexpect_timeout: 0.05")
        _write_variables(folder / "env/extravars", variables, templated)
        injectors = DATA["recovery_credential_type"]["injectors"]["extra_vars"] if recovers else {}
        injected = {name: jinja2.Template(text).render(self.recovery) for name, text in injectors.items()}
        _write_variables(folder / "env/credential", injected)
        return {
            **Operator(None, folder / "home").environment,
            "HOME": str(folder / "home"),
            "JOB_ID": str(len(self.jobs) + 1),
            "AWX_PRIVATE_DATA_DIR": str(folder),
            **self.environment,
        }

    def run(self, playbook, variables, *, recovers=False, templated=False, cancel_at=None):
        """In a folder of its own, which is deleted afterwards. The job is cancelled once it prints cancel_at."""
        job, deadline = Job("running", []), time.monotonic() + _DEADLINE
        with tempfile.TemporaryDirectory(prefix="job-", dir=self.root, ignore_cleanup_errors=True) as folder:
            job.status = ansible_runner.run(
                private_data_dir=folder,
                playbook=playbook,
                envvars=self._prepare(Path(folder), variables, recovers, templated),
                cmdline=f"-e @{folder}/env/credential",
                suppress_env_files=True,
                quiet=True,
                event_handler=job.events.append,
                cancel_callback=lambda: time.monotonic() > deadline or bool(cancel_at and cancel_at in job.output),
            ).status
        self.jobs.append(job)
        return job
