"""Private: the options of the modules that read a rancher-backup archive."""

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  s3:
    description: How to reach the bucket. These are the options of M(lifeboat.kube.s3_info).
    type: dict
    suboptions:
      endpoint_url: {description: "The server. Falls back on E(AWS_URL), then on AWS.", type: str}
      bucket: {description: Ignored. The URL names the bucket., type: str}
      prefix: {description: Ignored. The URL has the whole key., type: str}
      region: {description: "Falls back on E(AWS_REGION), and then asks the server.", type: str}
      access_key: {description: Falls back on E(AWS_ACCESS_KEY_ID)., type: str}
      secret_key: {description: Falls back on E(AWS_SECRET_ACCESS_KEY)., type: str}
      session_token: {description: Falls back on E(AWS_SESSION_TOKEN)., type: str}
      validate_certs: {description: Whether to verify the server's certificate., type: bool, default: true}
      aws_ca_bundle: {description: "The CAs to trust, as a file, PEM or base64.", type: str}
      insecure: {description: Use plain HTTP if the endpoint has no scheme., type: bool, default: false}
      proxy: {description: "An HTTP proxy's URL, or V(none).", type: str}
      no_proxy: {description: What to reach without the proxy., type: str}
      bucket_lookup:
        description: Whether the bucket's name goes into the host name or the path.
        type: str
        default: auto
        choices: [auto, dns, path]
      instance_profile: {description: "If there are no keys, take the EC2 instance's.", type: bool, default: false}
      timeout: {description: Seconds for which failures are retried., type: float, default: 60.0}
  encryption_config:
    description:
      - The EncryptionConfiguration that the backup was made with, as a path on the controller, text or a mapping.
      - Without it, encrypted objects are counted but not read.
    type: raw
  max_unpacked_size:
    description: Refuse an archive that unpacks to more than this.
    type: bytes
    default: 16G
"""

    CRDS = r"""
options:
  definitions:
    description:
      - The older CRDs, as a YAML file's path, YAML text, an object, or a list of any of these.
      - Other kinds are ignored and Lists are unwrapped, so the output of C(helm get manifest) will do.
      - Either this or O(archive) is required.
    type: raw
  archive:
    description: A rancher-backup archive that holds the older CRDs, as a path or C(s3://BUCKET/KEY).
    type: str
  timeout:
    description: Seconds for which one request is retried, or one wait lasts.
    type: float
    default: 300.0
"""
