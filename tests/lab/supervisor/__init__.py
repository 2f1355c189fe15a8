"""A stand-in for the `rke2` and `k3s` programs that runs real etcd and Kubernetes, and keeps upstream's traps.

On a lab host this folder is a top-level package, so its modules import each other by relative name.
"""
