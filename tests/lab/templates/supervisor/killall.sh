#!/bin/sh
# Like upstream's, this reads no configuration: with another data-dir and no variable, it finds no container.
[ "$(id -u)" = 0 ] || { echo "$0 needs root" >&2; exit 1; }
data=${@{variable}:-/var/lib/rancher/@{product}}

family() {
  echo "$1"
  for child in $(pgrep -P "$1"); do family "$child"; done
}

for unit in @{units}; do systemctl stop "${unit##*/}"; done
for shim in $(pgrep -f "^$data/data/[^/]*/bin/containerd-shim"); do
  family "$shim" | xargs kill -KILL
done
rm -f "$data"/agent/pod-manifests/etcd.yaml "$data"/agent/pod-manifests/kube-*.yaml
echo "@{product} is stopped"
