"""A host's S3 settings, under s3_info's option names: from RKE2's or K3s's own, and from `lifeboat_s3`."""

from __future__ import annotations

import os
import re
from collections.abc import Callable

from ansible.module_utils.parsing.convert_bool import boolean

from ...module_utils._s3.settings import SECRETS
from ...module_utils._types import Json
from .supervisor_config import Config, is_true

# Each option's setting, after `etcd-s3-`, and that setting's default.
_TEXTS = {
    "endpoint_url": ("endpoint", "s3.amazonaws.com"),
    "bucket": ("bucket", ""),
    "prefix": ("folder", ""),
    "region": ("region", "us-east-1"),
    "access_key": ("access-key", ""),
    "secret_key": ("secret-key", ""),
    "session_token": ("session-token", ""),
    "aws_ca_bundle": ("endpoint-ca", ""),
    "proxy": ("proxy", ""),
    "bucket_lookup": ("bucket-lookup-type", "auto"),
}
KEYS = ("access_key", "secret_key", "session_token")
# Marks a `lifeboat_s3` whose keys are the controller's, which give way to a cluster's own.
_BORROWED = "keys_are_borrowed"


def _translate(setting: Callable[[str], str]) -> Json:
    found: Json = {option: setting(f"etcd-s3-{name}") or default for option, (name, default) in _TEXTS.items()}
    return {
        **found,
        "insecure": is_true(setting("etcd-s3-insecure")),
        "validate_certs": not is_true(setting("etcd-s3-skip-ssl-verify")),
    }


def secret_name(config: Config) -> str | None:
    """The Secret counts only while every other S3 setting has its default."""
    usual_timeout = config.get("etcd-s3-timeout") in ("", "5m", "5m0s")
    untouched = usual_timeout and _translate(config.get) == _translate(lambda name: "")
    return (config.get("etcd-s3-config-secret") or None) if config.is_on("etcd-s3") and untouched else None


def from_config(config: Config) -> Json | None:
    return _translate(config.get) if config.is_on("etcd-s3") and not secret_name(config) else None


def from_secret(values: dict[str, str]) -> Json:
    return _translate(lambda name: values.get(name, ""))


def proxy_variables(environment: dict[str, str]) -> dict[str, str]:
    names = ("https_proxy", "http_proxy", "no_proxy")
    return {name: environment.get(name.upper()) or environment.get(name, "") for name in names}


def as_the_service_connects(own: Json, proxies: dict[str, str]) -> Json:
    """It takes its proxy from its unit, and not from a login's environment. With no keys it asks the instance."""
    is_aws = bool(re.search(r"(^|\.)amazonaws\.com(\.cn)?(:\d+)?/?$", own["endpoint_url"]))
    settings = {**own, "instance_profile": is_aws and not own["access_key"]}
    if own["proxy"]:
        return settings
    proxy = proxies["http_proxy" if own["insecure"] else "https_proxy"]
    return {**settings, "proxy": proxy or "none", "no_proxy": proxies["no_proxy"]}


def environment_keys() -> Json:
    """From the controller's AWS_ variables, as AWX sets them. Empty if there are none."""
    access, secret, session, security = (
        os.environ.get(f"AWS_{name}", "").strip()
        for name in ("ACCESS_KEY_ID", "SECRET_ACCESS_KEY", "SESSION_TOKEN", "SECURITY_TOKEN")
    )
    return dict(zip(KEYS, (access, secret, session or security))) if access else {}


def _asks_instance(settings: Json) -> bool:
    return bool(boolean(str(settings.get("instance_profile")), strict=False))


def with_environment_keys(given: Json) -> Json:
    """For a `lifeboat_s3` that says nothing of keys. `overridden` decides whether they are used."""
    keys = {} if set(given) & set(KEYS) or _asks_instance(given) else environment_keys()
    return {**given, **keys, _BORROWED: True} if keys else given


def _without(settings: Json, *names: str) -> Json:
    return {name: value for name, value in settings.items() if name not in names}


def overridden(own: Json | None, given: Json | bool | None) -> Json | None:
    """given is `lifeboat_s3`. The cluster's keys are never sent to another endpoint than its own."""
    if not isinstance(given, dict):
        return None if given is False else own
    if not own or given.get("endpoint_url", own["endpoint_url"]) != own["endpoint_url"]:
        return _without(given, _BORROWED)
    if given.get(_BORROWED):
        # Stray keys must not reach the cluster's own endpoint: it gets them only if it is named, and has none.
        is_asked = "endpoint_url" in given and not own.get("access_key") and not _asks_instance({**own, **given})
        given = _without(given, _BORROWED, *(() if is_asked else KEYS))
    replaced = {"no_proxy": "" if "proxy" in given else own["no_proxy"]} if "no_proxy" in own else {}
    return {**own, **replaced, **({"session_token": ""} if "access_key" in given else {}), **given}


def public(settings: Json | None) -> Json | None:
    if settings is None:
        return None
    shown = {name: value for name, value in settings.items() if name not in SECRETS and value != ""}
    if settings.get("proxy"):
        shown["proxy"] = re.sub(r"^(\w+://)?.*@", r"\1", str(settings["proxy"]), flags=re.DOTALL)
    return {"bucket": "", **shown}
