---
# Change these. The organization, the inventory and the credentials must exist.
organization: Default
inventory: Kubernetes
project_url: https://git.example/platform/lifeboat-project.git
image: registry.example/lifeboat-ee:latest

# For every job: a Machine credential and, if lifeboat_s3 has no keys, one of the type Amazon Web Services.
credentials:
  - Kubernetes hosts
  - Snapshot bucket

# For a restore's two jobs. It is created empty: fill it in when a restore needs a token or a bundle's key.
recovery_credential: Lifeboat recovery
