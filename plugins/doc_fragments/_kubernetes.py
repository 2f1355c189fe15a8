from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  kubeconfig:
    description:
      - A kubeconfig's path on the controller, or its content.
      - By default E(K8S_AUTH_KUBECONFIG), else E(KUBECONFIG), else C(~/.kube/config).
    type: raw
  context:
    description: The kubeconfig's context. By default E(K8S_AUTH_CONTEXT), else the current one.
    type: str
  host:
    description: The API server's URL. By default E(K8S_AUTH_HOST).
    type: str
  api_key:
    description: A bearer token. By default E(K8S_AUTH_API_KEY).
    type: str
  ca_cert:
    description: The API server's CA file. By default E(K8S_AUTH_SSL_CA_CERT).
    type: path
  client_cert:
    description: A client certificate's file. By default E(K8S_AUTH_CERT_FILE).
    type: path
  client_key:
    description: The file of its key. By default E(K8S_AUTH_KEY_FILE).
    type: path
  validate_certs:
    description: Whether to verify the API server's certificate. By default E(K8S_AUTH_VERIFY_SSL).
    type: bool
requirements:
  - The Python package kubernetes, on the controller
notes:
  - It runs on the controller, whatever the task's host. Every path is the controller's.
"""
