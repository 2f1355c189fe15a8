"""Reports made to order, and readers of pages and metrics that share no code with the collection."""

import time
from html.parser import HTMLParser

from ansible_collections.lifeboat.kube.plugins.plugin_utils._output import report as reports
from prometheus_client.parser import text_string_to_metric_families

NOON = 1798200000
HOUR = 3600


def at(seconds):
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


def finding(code="step_failed", host="", severity="blocker", message="It broke.", fix="Mend it."):
    return {"code": code, "severity": severity, "host": host, "message": message, "fix": fix}


def step(name, start, end, host="cp1", fails=False, **result):
    error = {"code": "step_failed", "message": "It broke.", "fix": "Mend it."} if fails else None
    times = {"started": NOON + start, "finished": NOON + end}
    return {"step": name, "host": host, **times, "error": error, "result": None if fails else result}


def build(runbook, outcome="planned", steps=(), fields=None, now=NOON + 60, accept=(), **decision):
    request = {"runbook": runbook, "started": NOON, "check_mode": False, "options": {"accept": list(accept)}}
    blank = {"findings": [], "plan": None, "apply": False, "outcome": outcome, "clusters": [], "loss": None}
    sections = [{"fields": fields or {}, "findings": []}]
    return reports.build(request, {**blank, "sections": sections, **decision}, list(steps), None, now)


def saved(cluster, host, created=NOON, url=None):
    facts = {"sha256": "ab" * 32, "size": 4096, "revision": 7, "key_count": 5, "created": at(created)}
    return step("save", 1, 2, host, path=f"/backups/{host}.db", cluster=cluster, url=url, **facts)


def copy(hours, where="local", state="good", host="cp1"):
    times = {"created": at(NOON - hours * HOUR), "age_seconds": hours * HOUR}
    return {"where": where, "host": host, "path": f"/backups/{where}-{hours}.db", "size": 4096, "state": state, **times}


def drill(cluster="a", **changes):
    snapshot = {"reference": "/backups/a.db", "sha256": "cd" * 32, "size": 4096, "created": at(NOON - HOUR)}
    return {
        "format": 1,
        "cluster": cluster,
        "label": cluster,
        "host": "cp1",
        "outcome": "passed",
        "error": None,
        "started": at(NOON),
        "finished": at(NOON + 9),
        "seconds": 9.0,
        "restore_seconds": 1.5,
        "revision": 7,
        "snapshot": {**snapshot, "age_seconds": HOUR},
        "key_count": 5,
        "counts": {"secrets": 5},
        "etcd_version": "3.5.16",
        "api": {"kinds": 1, "objects": 5, "secrets_decrypted": 5},
        **changes,
    }


def audited(name="a", **changes):
    return {
        "name": name,
        "label": name,
        "distribution": "rke2",
        "hosts": [f"{name}1"],
        "status": "ok",
        "max_age_seconds": 24 * HOUR,
        "local": copy(6),
        "offsite": None,
        "has_offsite": False,
        "snapshots": [copy(6)],
        "opens": True,
        "preflight": "passed",
        "preflight_blockers": [],
        "last_drill": None,
        "unfenced": [],
        "set_aside": [],
        **changes,
    }


class Page(HTMLParser):
    """tags holds (name, attributes), and texts the words of `h1`, `style`, each section by its id, and the whole."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.texts, self._open = [], {"": ""}, [""]
        self.feed(html)
        self.style = self.texts.pop("style")
        self.texts = {name: " ".join(text.split()) for name, text in self.texts.items()}

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))
        if tag in ("h1", "style", "section"):
            self._open.append(dict(attributes).get("id", tag))
        self.handle_data(" " * (tag not in ("style", "code")))

    def handle_endtag(self, tag):
        if tag in ("h1", "style", "section"):
            self._open.pop()

    def handle_data(self, data):
        for name in ["style"] if "style" in self._open else self._open:
            self.texts[name] = self.texts.get(name, "") + data

    def bars(self, kind):
        """Where each rectangle of this class starts and ends, in per cent."""
        found = [each for tag, each in self.tags if tag == "rect" and each["class"] == kind]
        spans = [(float(each.get("x", "0%")[:-1]), float(each["width"][:-1])) for each in found]
        return [(round(start), round(start + width)) for start, width in spans]


def samples(path):
    """{cluster_label: {the name after lifeboat_RUNBOOK_: value}}, as Prometheus's own library reads the file."""
    found = {}
    for family in text_string_to_metric_families(path.read_text(encoding="utf-8")):
        for sample in family.samples:
            own, name = found.setdefault(sample.labels["cluster_label"], {}), sample.name.split("_", 2)[2]
            assert name not in own and family.type == "gauge"
            own[name] = sample.value
    return found
