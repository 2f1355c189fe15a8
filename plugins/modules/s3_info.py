#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE)

from __future__ import annotations

DOCUMENTATION = r"""
module: s3_info
short_description: Check that a host can use an S3 bucket, and list a folder in it
description:
  - Connects from the host that runs the task, with the client that uploads and downloads snapshots. Needs no boto3.
  - Checks the bucket's name, the endpoint, TLS, the proxy, the region, the lookup style, the credentials and the clock.
  - A bucket that cannot be used does not fail the task. Look at RV(usable) and RV(findings).
author: The lifeboat.kube maintainers
extends_documentation_fragment: [lifeboat.kube._attributes.info]
attributes:
  check_mode:
    details: O(write_test) is skipped.
  diff_mode:
    details: This module changes nothing but its own test object.
options:
  endpoint_url:
    description:
      - The server, as C(HOST), C(HOST:PORT) or a URL without a path. With no scheme it is HTTPS, unless O(insecure).
      - Falls back on E(AWS_URL), then on AWS.
    type: str
  bucket:
    description: The bucket's name. An empty or absent one is the finding V(s3_bucket_empty).
    type: str
  prefix:
    description: A folder in the bucket. V(prod) does not match C(prod2/). Stray slashes are ignored.
    type: str
  region:
    description: Falls back on E(AWS_REGION), E(AWS_DEFAULT_REGION), an AWS endpoint's name, and then asks the server.
    type: str
  access_key:
    description: Falls back on E(AWS_ACCESS_KEY_ID) and E(AWS_ACCESS_KEY). Without keys, requests are anonymous.
    type: str
  secret_key:
    description: Falls back on E(AWS_SECRET_ACCESS_KEY) and E(AWS_SECRET_KEY).
    type: str
  session_token:
    description: For temporary keys. Falls back on E(AWS_SESSION_TOKEN).
    type: str
  validate_certs:
    description: Whether to verify the server's certificate.
    type: bool
    default: true
  aws_ca_bundle:
    description:
      - The CAs to trust instead of the system's, as a PEM file on the host, PEM text, or PEM in base64.
      - Falls back on E(AWS_CA_BUNDLE).
    type: str
  insecure:
    description: Use plain HTTP if O(endpoint_url) has no scheme, as C(etcd-s3-insecure) does.
    type: bool
    default: false
  proxy:
    description:
      - An HTTP proxy, as C(http://USER:PASSWORD@HOST:PORT) with or without the login, or V(none).
      - Falls back on E(HTTPS_PROXY) or E(HTTP_PROXY), by the endpoint's scheme. Those never apply to loopback.
    type: str
  no_proxy:
    description:
      - Domains, addresses and networks to reach directly, with commas between them.
      - Falls back on E(NO_PROXY), unless O(proxy) is set.
    type: str
  bucket_lookup:
    description:
      - Whether the bucket's name goes into the host name or the path.
      - V(auto) is V(dns) for AWS, Google and Alibaba, except for a name with a dot over HTTPS, and otherwise V(path).
    type: str
    default: auto
    choices: [auto, dns, path]
  instance_profile:
    description:
      - If there are no keys, take the EC2 instance's from its metadata service (IMDSv2).
      - Honours E(AWS_EC2_METADATA_SERVICE_ENDPOINT) and E(AWS_EC2_METADATA_DISABLED).
    type: bool
    default: false
  timeout:
    description: Seconds for which failures are retried without progress. The first request gets 5 at most.
    type: float
    default: 60.0
  write_test:
    description: Also write a small object with a random name into the folder, read it back and delete it.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Check the snapshot bucket from each server
  lifeboat.kube.s3_info:
    endpoint_url: minio.example.com:9000
    aws_ca_bundle: /etc/ssl/minio-ca.pem
    bucket: etcd
    prefix: prod
    access_key: "{{ vault_s3_access_key }}"
    secret_key: "{{ vault_s3_secret_key }}"
    write_test: true
  register: s3

- name: Stop unless snapshots can be uploaded
  ansible.builtin.assert:
    that: s3.usable
    fail_msg: "{{ s3.findings | map(attribute='message') | join(' ') }}"
"""

RETURN = r"""
usable:
  description: Whether no finding is a blocker. It covers writing only if RV(write_tested).
  returned: always
  type: bool
objects:
  description: The objects in the folder and below it, sorted by key. Empty if they could not be listed.
  returned: always
  type: list
  elements: dict
  contains:
    key: {description: The whole key., type: str}
    name: {description: The key without the folder., type: str}
    size: {description: In bytes., type: int}
    modified: {description: In seconds since 1970., type: int}
    etag: {description: Without quotes., type: str}
write_tested:
  description: Whether the write test was tried.
  returned: always
  type: bool
connection:
  description: The way that the requests took. Null if the settings are invalid.
  returned: always
  type: dict
  contains:
    endpoint: {description: The URL of the host that was asked., type: str}
    bucket_lookup: {description: V(dns) or V(path)., type: str}
    region: {description: As given or found. Null if unknown., type: str}
    proxy: {description: Its URL without the login. Null if there is none., type: str}
    credentials: {description: "V(keys), V(instance_profile) or V(none).", type: str}
    clock_skew: {description: Seconds by which the host is ahead of the server. Null if unknown., type: int}
findings:
  description:
    - What is wrong, each with C(code), C(severity), C(message) and C(fix).
    - The codes are V(s3_bucket_empty), V(s3_settings_invalid), V(s3_unreachable), V(s3_tls), V(s3_region),
      V(s3_clock_skew), V(s3_denied), V(s3_bucket_missing) and V(s3_corrupt).
  returned: always
  type: list
  elements: dict
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule, env_fallback

from ..module_utils._s3.check import check
from ..module_utils._s3.settings import OPTIONS, SECRETS

_FALLBACKS = {
    "endpoint_url": ["AWS_URL"],
    "region": ["AWS_REGION", "AWS_DEFAULT_REGION"],
    "access_key": ["AWS_ACCESS_KEY_ID", "AWS_ACCESS_KEY"],
    "secret_key": ["AWS_SECRET_ACCESS_KEY", "AWS_SECRET_KEY"],
    "session_token": ["AWS_SESSION_TOKEN"],
    "aws_ca_bundle": ["AWS_CA_BUNDLE"],
}
ARGUMENT_SPEC: dict[str, dict[str, Any]] = {
    **OPTIONS,
    **{name: {**OPTIONS[name], "fallback": (env_fallback, variables)} for name, variables in _FALLBACKS.items()},
    "write_test": {"type": "bool", "default": False},
}


def main() -> None:
    module = AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True)
    params = module.params
    result = check(params, write=params["write_test"] and not module.check_mode)
    # Ansible blanks a no_log value wherever it occurs, so a key such as "etcd" would corrupt the objects' names.
    # Only the echoed arguments hold secrets, so blank them there alone.
    hidden = [*SECRETS, "endpoint_url"] if "@" in (params["endpoint_url"] or "") else SECRETS
    params.update({name: "VALUE_SPECIFIED_IN_NO_LOG_PARAMETER" for name in hidden if params[name]})
    module.no_log_values.clear()
    module.exit_json(changed=False, **result)


if __name__ == "__main__":
    main()
