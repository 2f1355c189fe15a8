"""The public variables that hold for a whole run, read as people type them."""

from __future__ import annotations

import contextlib
import difflib
import re
from collections.abc import Callable, Iterable
from typing import Any

from ansible.module_utils.common.text.formatters import human_to_bytes
from ansible.module_utils.parsing.convert_bool import boolean

from ..module_utils._errors import LifeboatError
from ..module_utils._findings import Finding, blocker, warning
from ..module_utils._snapshot.archive import DEFAULT_MAX_UNPACKED_SIZE
from ..module_utils._types import Json
from ._codes import ACCEPTABLE, NEVER_ACCEPTED
from ._evidence.documents import load_yaml

PREFIX = "lifeboat_"
# These may differ from host to host, and go straight to node_info.
HOST_OPTIONS = (
    *("distribution", "config_file", "kubernetes_dir", "admin_kubeconfig", "etcd_service", "etcd_ca_cert"),
    *("etcd_client_cert", "etcd_client_key", "snapshot_dir", "state_dir"),
)
# These never enter a task's arguments or result. _secrets.py reads them.
SECRET_OPTIONS = ("token", "s3", "kubeconfig", "bundle_identity")
# AWX hands an earlier job's results to the next as variables.
_RESULTS = ("outcome", "plan_id", "plan_snapshot", "summary", "report")
_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}


def _text(value: Any) -> str:
    if isinstance(value, (list, dict, bool)):
        raise ValueError("must be text")
    return str(value).strip()


def _destination(value: Any) -> str | None:
    """A survey says "false" for none."""
    return None if str(value).strip().lower() == "false" else _text(value)


def _words(value: Any) -> list[str]:
    items = value if isinstance(value, list) else [value]
    # `-e name=[a,b]` arrives as text.
    return [word for item in items for word in re.findall(r"""[^\s,\[\]'"]+""", _text(item))]


def _seconds(value: Any) -> int:
    if not _text(value).isdecimal() or not 0 < int(value) <= 86400:
        raise ValueError("must be a number of seconds, from 1 to 86400")
    return int(value)


def _count(value: Any) -> int:
    if not _text(value).isdecimal() or int(value) < 1:
        raise ValueError("must be a whole number, 1 or more")
    return int(value)


def duration(value: Any) -> int:
    """A bare number is refused: hours, days and seconds are all likely."""
    text = _text(value).lower()
    part = r"(\d{1,6}) *(s(?:ec|econds?)?|m(?:in|inutes?)?|h(?:ours?)?|d(?:ays?)?|w(?:eeks?)?) *"
    if not re.fullmatch(f"(?:{part})+", text, re.ASCII):
        raise ValueError("must be a duration with its unit, such as 45m, 26h, 30d or 2w")
    return sum(int(number) * _UNITS[unit[0]] for number, unit in re.findall(part, text))


def _lines(value: Any) -> list[str]:
    items = value if isinstance(value, list) else [value]
    return [line.strip() for item in items for line in _text(item).lstrip("\ufeff").splitlines() if line.strip()]


def _mapping(value: Any) -> Json:
    with contextlib.suppress(LifeboatError):
        value = load_yaml(value, "") if isinstance(value, str) else value
    if not isinstance(value, dict):
        raise ValueError("must be a mapping")
    return value


def _size(value: Any) -> int:
    try:
        return int(human_to_bytes(re.sub(r"(?i)i?b$", "", _text(value)).upper()))
    except ValueError:
        raise ValueError("must be a size, such as 32G") from None


def _switch(value: Any) -> bool:
    try:
        return bool(boolean(value.strip() if isinstance(value, str) else value))
    except TypeError:
        raise ValueError("must be true or false") from None


def _restore_mode(value: Any) -> str:
    modes = {mode.lower(): mode for mode in ("none", "kubernetesVersion", "all")}
    if (mode := modes.get(_text(value).lower().replace("_", ""))) is None:
        raise ValueError("must be none, kubernetesVersion or all")
    return mode


def _label(value: Any) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][\w.-]{0,99}", _text(value), re.ASCII):
        raise ValueError("must be up to 100 letters, digits, dots, dashes and underscores")
    return _text(value)


RUN_OPTIONS: dict[str, tuple[Callable[[Any], Any], Any]] = {
    "snapshot": (_text, None),
    "snapshot_name": (_label, "snapshot"),
    "confirm": (lambda value: _text(value).lower(), None),
    "reset_from": (lambda value: _text(value).lower(), None),
    "agent_batch": (_count, 10),
    "removed": (_words, []),
    "new": (_words, []),
    "powered_off": (_words, []),
    "accept": (lambda value: [re.sub("^[^:]*", lambda m: m[0].lower(), word) for word in _words(value)], []),
    "context": (_text, None),
    "backup": (_text, None),
    "backup_storage": (_mapping, None),
    "backup_encryption_secret": (_text, None),
    "backup_resource_set": (_text, None),
    "export_dir": (_text, None),
    "rancher_namespace": (_text, "cattle-system"),
    "rancher_release": (_text, "rancher"),
    "helm_revision": (_count, None),
    "helm_chart": (_text, None),
    "helm_values": (_text, None),
    "keep": (_words, []),
    "rancher_cluster": (_text, None),
    "rancher_restore_config": (_restore_mode, "none"),
    "rke_config": (_text, None),
    "rke_binary": (_text, "rke"),
    "rke_bind_mount": (_switch, False),
    "log_hours": (_count, 24),
    "log_lines": (_count, 5000),
    "support_bundle": (_destination, None),
    "bundle": (_text, None),
    "replaces": (_words, []),
    # A mistake in these two must not hold an undo back, so _window.py reads them when it needs them.
    "window": (lambda value: value, None),
    "window_margin": (lambda value: value, None),
    "metrics_dir": (_destination, None),
    "metrics_host": (_text, None),
    "report_dir": (_destination, None),
    "timeout": (_seconds, 300),
    "max_unpacked_size": (_size, DEFAULT_MAX_UNPACKED_SIZE),
}
# These may differ from cluster to cluster.
CLUSTER_OPTIONS: dict[str, tuple[Callable[[Any], Any], Any]] = {
    "label": (_text, None),
    "retain_count": (_count, None),
    "retain_age": (duration, None),
    "retain_daily": (_count, None),
    "retain_weekly": (_count, None),
    "bundle_recipients": (_lines, []),
    "max_age": (duration, 26 * 3600),
    "max_drill_age": (duration, 30 * 86400),
    "drill_host": (_text, None),
    "drill_etcd": (_text, None),
    "drill_apiserver": (_text, None),
}
KNOWN_VARIABLES = frozenset(
    PREFIX + name for name in ("hosts", *RUN_OPTIONS, *CLUSTER_OPTIONS, *HOST_OPTIONS, *SECRET_OPTIONS, *_RESULTS)
)


def suggestion(word: str, known: Iterable[str]) -> str:
    close = difflib.get_close_matches(word.lower(), sorted(known), n=1)
    return f"Did you mean {close[0]}?" if close else ""


def wrong_confirmation(given: str, why: str = "") -> Finding:
    if not given:
        message = "lifeboat_confirm is empty."
    elif "-" not in given:
        message = f"lifeboat_confirm takes a plan's id, not {given}."
    else:
        message = f"{given} is not today's plan. {why}".strip()
    fix = "Run without lifeboat_confirm, read the plan, and use the command that it prints."
    return blocker("confirm_stale", message, fix)


def near_misses(typed: Iterable[str], present: Iterable[str]) -> list[Finding]:
    """Names on the command line that would be ours with the prefix, or in lower case."""
    unset = KNOWN_VARIABLES - set(present)
    meant = {name: PREFIX + name.lower().replace("-", "_").removeprefix(PREFIX) for name in typed}
    return [
        warning("variable_unknown", f"{name} is set, but means nothing to Lifeboat.", f"Did you mean {ours}?")
        for name, ours in meant.items()
        if ours in unset
    ]


def _merge(name: str, values: list[Any]) -> Any:
    read, default = RUN_OPTIONS.get(name) or CLUSTER_OPTIONS[name]
    if name == "confirm":
        values = ["" if value is None else value for value in values]
    else:
        # An unanswered survey question is empty.
        values = [value for value in values if value not in (None, "")]
    parsed = [read(value) for value in values]
    if isinstance(default, list):
        return sorted({word for words in parsed for word in words})
    if any(each != parsed[0] for each in parsed):
        raise ValueError(
            f"differs from host to host, but holds for the whole {'run' if name in RUN_OPTIONS else 'cluster'}"
        )
    return parsed[0] if parsed else default


def _merge_all(table: Json, values_of: Callable[[str], list[Any]], host: str = "") -> tuple[Json, list[Finding]]:
    options, found = {}, []
    for name, (_, default) in table.items():
        try:
            options[name] = _merge(name, values_of(name))
        except ValueError as error:
            options[name] = default
            found.append(blocker("variable_invalid", f"{PREFIX}{name} {error}.", f"Correct {PREFIX}{name}.", host))
    return options, found


def for_cluster(request: Json, hosts: list[str]) -> tuple[Json, list[Finding]]:
    """The CLUSTER_OPTIONS of these hosts. One that is wrong has its default, and a blocker."""
    given = request.get("cluster_variables", {})

    def values_of(name: str) -> list[Any]:
        return [value for host, value in given.get(name, {}).items() if host in hosts]

    return _merge_all(CLUSTER_OPTIONS, values_of, hosts[0])


def _unknown_codes(accept: list[str]) -> list[Finding]:
    found = []
    for code in {entry.partition(":")[0] for entry in accept} - ACCEPTABLE:
        if code in NEVER_ACCEPTED:
            found.append(blocker("variable_invalid", f"{code} cannot be accepted.", "Remove it, and apply its fix."))
        else:
            fix = suggestion(code, ACCEPTABLE) or "See docs/findings.md."
            found.append(blocker("variable_invalid", f"lifeboat_accept names {code}, which is no finding code.", fix))
    return found


def read(variables: dict[str, list[Any]]) -> tuple[Json, list[Finding]]:
    """variables maps each `lifeboat_` name to the values that it has across the hosts."""
    found = [
        warning(
            "variable_unknown", f"{name} is set, but means nothing.", suggestion(name, KNOWN_VARIABLES) or "Remove it."
        )
        for name in sorted(set(variables) - KNOWN_VARIABLES)
    ]
    options, wrong = _merge_all(RUN_OPTIONS, lambda name: variables.get(PREFIX + name, []))
    return options, found + wrong + _unknown_codes(options["accept"])
