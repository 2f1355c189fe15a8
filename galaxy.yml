---
namespace: lifeboat
name: kube
version: 0.5.0
readme: README.md
authors:
  - The lifeboat.kube maintainers
description: Snapshot and restore runbooks for Kubernetes and etcd that prove a restore before they stop anything
license:
  - GPL-3.0-or-later
tags: [infrastructure, linux, windows, kubernetes, etcd, kubeadm, rke2, k3s, rke, rancher, backup, restore]
# Galaxy requires this field. Set it to the public address before publishing.
repository: https://lifeboat.example/kube
# No dependencies: declaring one makes an offline install fail.
dependencies: {}
build_ignore:
  - .ansible
  - .ansible-lint
  - .ci
  - .config
  - .gitignore
  - .mypy_cache
  - .pytest_cache
  - .ruff_cache
  - .venv
  - Makefile
  - build
  - molecule
  - pyproject.toml
  - tests
