"""The report as one self-contained HTML page."""

from __future__ import annotations

import jinja2

from ...module_utils._types import Json

_TEMPLATE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<title>Lifeboat {{ runbook }}: {{ outcome }}</title>
<style>
body { font: 15px/1.4 system-ui, sans-serif; margin: 2em auto; max-width: 70em; padding: 0 1em; }
table { border-collapse: collapse; width: 100%; }
th, td { border-bottom: 1px solid #ccc; padding: .3em .6em; text-align: left; vertical-align: top; }
code { overflow-wrap: anywhere; }
.blocker, .blocked, .failed, .cause { color: #b00020; } .warning { color: #8a5a00; }
</style>
<h1>{{ runbook | capitalize }}: <span class="{{ outcome }}">{{ outcome }}</span></h1>
<p>{{ started }} to {{ finished }}. Cluster {{ clusters | map(attribute="name") | join(", ") or "unknown" }}.
{% if plan_id %}Plan {{ plan_id }}.{% endif %}
{% if outage_seconds is not none %}Outage {{ outage_seconds }} s.{% endif %}</p>
{% if snapshot %}<p>Snapshot {{ snapshot.host or "controller" }}:{{ snapshot.path }},
SHA-256 {{ snapshot.sha256 }}</p>{% endif %}
{% for each in saved %}<p>Saved {{ each.host }}:{{ each.path }}, SHA-256 {{ each.sha256 }}</p>{% endfor %}
{% if command %}<p><code>{{ command }}</code></p>{% endif %}
{% if diagnosis %}<h2>Diagnosis</h2>
{% if diagnosis.causes %}<table><tr><th>Kind<th>Id<th>Host<th>Problem and evidence<th>Count<th>Next
{% for each in diagnosis.causes %}<tr><td class="{{ each.kind }}">{{ each.kind }}<td>{{ each.id }}
<td>{{ each.host or each.address or "" }}<td>{{ each.title }}<br><code>{{ each.evidence }}</code>
<br>{{ each.source }} {{ each.first or "" }}<td>{{ each.count }}<td>{{ each.fix }}<br><code>{{ each.command }}</code>
{% endfor %}</table>{% else %}<p>No known cause was found.</p>{% endif %}
{% for name in ("last_errors", "overcome", "harmless") if diagnosis[name] %}
<h3>{{ name | replace("_", " ") | capitalize }}</h3>
<table><tr><th>Host<th>Log<th>Line<th>Count
{% for each in diagnosis[name] %}<tr><td>{{ each.host or "" }}<td>{{ each.source }}
<td>{% if each.title %}{{ each.title }}<br>{% endif %}<code>{{ each.evidence }}</code><td>{{ each.count }}
{% endfor %}</table>{% endfor %}
{% for each in diagnosis.logs if not each.complete %}<p class="warning">Not read in full: {{ each.host or "" }}
{{ each.source }}. {{ each.problem or "" }}</p>{% endfor %}{% endif %}
{% if findings %}<h2>Findings</h2>
<table><tr><th>Severity<th>Code<th>Host<th>Problem<th>Fix
{% for each in findings %}<tr><td class="{{ each.severity }}">{{ "accepted" if each.accepted else each.severity }}
<td>{{ each.code }}<td>{{ each.host }}<td>{{ each.message }}<td>{{ each.fix }}
{% endfor %}</table>{% endif %}
{% for effect, summary in (loss or {}).items() %}<h2>{{ effect | capitalize }}: {{ summary.count }}</h2>
{% if summary.groups %}<table><tr><th>Kind<th>Namespace<th>Count<th>Names
{% for each in summary.groups %}<tr><td>{{ each.kind }}<td>{{ each.namespace }}<td>{{ each.count }}
<td>{{ each.names | join(", ") }}{{ ", ..." if each.count > each.names | length }}
{% endfor %}</table>{% endif %}{% endfor %}
{% if steps %}<h2>Steps</h2>
<table><tr><th>Step<th>Started<th>Seconds<th>Hosts
{% for each in steps %}<tr><td class="{{ "failed" if each.failed }}">{{ each.name }}<td>{{ each.started }}
<td>{{ each.seconds }}<td>{{ each.hosts | join(", ") }}
{% endfor %}</table>{% endif %}
</html>
"""


def render(report: Json) -> str:
    return jinja2.Environment(autoescape=True).from_string(_TEMPLATE).render(report)
