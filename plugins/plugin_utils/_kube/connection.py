"""From kubernetes.core's connection options to the client's configuration."""

from __future__ import annotations

import base64
import os
from typing import Any

from ansible import constants

from ...module_utils._errors import LifeboatError
from ...module_utils._host import files
from ...module_utils._types import Json
from .._evidence.documents import load_yaml

OPTIONS: dict[str, Json] = {
    "kubeconfig": {"type": "raw", "no_log": True},
    "context": {"type": "str"},
    "host": {"type": "str"},
    "api_key": {"type": "str", "no_log": True},
    "ca_cert": {"type": "path"},
    "client_cert": {"type": "path"},
    "client_key": {"type": "path", "no_log": False},
    "validate_certs": {"type": "bool"},
}
_VARIABLES = {
    "kubeconfig": "KUBECONFIG",
    "context": "CONTEXT",
    "host": "HOST",
    "api_key": "API_KEY",
    "ca_cert": "SSL_CA_CERT",
    "client_cert": "CERT_FILE",
    "client_key": "KEY_FILE",
    "validate_certs": "VERIFY_SSL",
}
_ATTRIBUTES = {"host": "host", "ca_cert": "ssl_ca_cert", "client_cert": "cert_file", "client_key": "key_file"}
_FIX = "Set lifeboat_kubeconfig (in a module, kubeconfig) to an administrator's kubeconfig on the controller."


def private_folder() -> str:
    """Ansible removes it when the run ends. The client's own clean-up never runs in a forked worker."""
    return files.make_folder(os.path.join(constants.DEFAULT_LOCAL_TMP, "lifeboat-kube"))


def _load(source: Any, context: str | None, configuration: Any) -> None:
    from kubernetes.config import kube_config

    settings = {"active_context": context, "temp_file_path": private_folder()}
    if isinstance(source, dict) or "\n" in source or source.lstrip("\ufeff ").startswith("{"):
        document = source if isinstance(source, dict) else load_yaml(source.lstrip("\ufeff"), "The kubeconfig")
        loader = kube_config.KubeConfigLoader(document, **settings)
    elif os.pathsep in source:
        merged = kube_config.KubeConfigMerger(source).config
        loader = kube_config.KubeConfigLoader(merged, config_base_path=None, **settings)
    else:
        path = os.path.abspath(os.path.expanduser(source))
        if not (text := files.read_text(path)):
            raise LifeboatError(f"The kubeconfig {path} is missing or empty.", _FIX, "config_invalid")
        loader = kube_config.KubeConfigLoader(load_yaml(text, path), config_base_path=os.path.dirname(path), **settings)
    loader.load_and_set(configuration)


def _bearer(token: str) -> str:
    """A pasted token often ends in a line break. The HTTP library would refuse that, and quote the token."""
    token = token.lstrip("\ufeff").strip()
    if not (token.isascii() and token.isprintable()):
        message = "The API token holds a line break, or a character that no token has."
        raise LifeboatError(message, "Paste it again as K8S_AUTH_API_KEY (in a module, api_key).", "config_invalid")
    return f"Bearer {token}"


def configure(options: Json) -> Any:
    """Options beat the K8S_AUTH_ variables, and those the kubeconfig. Raises LifeboatError."""
    try:
        from kubernetes import client, config
    except ImportError:
        message = "The controller's Python lacks the kubernetes client."
        raise LifeboatError(message, "Run `pip install kubernetes` there.", "config_invalid") from None
    given = {name: options.get(name) for name in OPTIONS}
    given = {n: os.environ.get(f"K8S_AUTH_{_VARIABLES[n]}") if v in (None, "") else v for n, v in given.items()}
    configuration = client.Configuration()
    if given["kubeconfig"] or not given["host"]:
        source = given["kubeconfig"] or os.environ.get("KUBECONFIG") or "~/.kube/config"
        try:
            _load(source if isinstance(source, dict) else str(source), given["context"], configuration)
        except (config.ConfigException, OSError, ValueError, TypeError, AttributeError, LookupError) as error:
            # Its own message may quote a key.
            problem = f"has no context {given['context']}, or " if given["context"] else ""
            message = f"The kubeconfig {problem}cannot be used ({type(error).__name__})."
            raise LifeboatError(message, _FIX, "config_invalid") from None
    for name, attribute in _ATTRIBUTES.items():
        if given[name]:
            setattr(configuration, attribute, str(given[name]).strip())
    if "://" not in configuration.host:
        # Otherwise the token would go out in plain HTTP.
        configuration.host = f"https://{configuration.host}"
    if given["api_key"]:
        configuration.api_key = dict.fromkeys(("authorization", "BearerToken"), _bearer(str(given["api_key"])))
        configuration.refresh_api_key_hook = None
    if given["validate_certs"] not in (None, ""):
        configuration.verify_ssl = str(given["validate_certs"]).lower() not in ("false", "no", "0", "off")
    return configuration


def authorization(configuration: Any) -> str | None:
    """Asked for each request, as a token may be renewed."""
    return next((str(each["value"]) for each in configuration.auth_settings().values() if each["value"]), None)


def as_kubeconfig(configuration: Any) -> Json:
    """For a program such as Helm, so that it surely reaches the same cluster. Secret."""

    def embedded(paths: Json) -> Json:
        texts = {name: files.read_text(path) or "" for name, path in paths.items() if path}
        return {name: base64.b64encode(text.encode()).decode() for name, text in texts.items()}

    trust = {"certificate-authority-data": configuration.ssl_ca_cert}
    cluster = embedded(trust) if configuration.verify_ssl else {"insecure-skip-tls-verify": True}
    if name := getattr(configuration, "tls_server_name", None):
        cluster["tls-server-name"] = name
    user = embedded({"client-certificate-data": configuration.cert_file, "client-key-data": configuration.key_file})
    if header := authorization(configuration):
        user["token"] = header.partition(" ")[2]
    return {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": "lifeboat",
        "clusters": [{"name": "lifeboat", "cluster": {"server": configuration.host, **cluster}}],
        "users": [{"name": "lifeboat", "user": user}],
        "contexts": [{"name": "lifeboat", "context": {"cluster": "lifeboat", "user": "lifeboat"}}],
    }
