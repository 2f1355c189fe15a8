#!/usr/bin/env bash
# The baseline: the documented restore of a kubeadm cluster, with each stage run on all servers at once.
# Usage: manual_restore.sh SSH_CONFIG SNAPSHOT WORKER NAME=ADDRESS...
set -euo pipefail
config=$1 snapshot=$2 worker=$3
shift 3
servers=("$@")
parts="etcd kube-apiserver kube-controller-manager kube-scheduler"
token=manual-$(date +%s)
cluster=$(for server in "${servers[@]}"; do echo "${server%=*}=https://${server#*=}:2380"; done | paste -sd,)

remote() { ssh -F "$config" "$@"; }

stop() {
  remote "$1" "mkdir -p /root/parked && cd /etc/kubernetes/manifests && for part in $parts; do mv \$part.yaml /root/parked; done"
  while remote "$1" "pidof $parts" >/dev/null; do sleep 1; done
}

restore() {
  remote "$1" "cat >/root/$token.db && mv /var/lib/etcd /var/lib/etcd.$token &&
    /root/etcdutl snapshot restore /root/$token.db --data-dir=/var/lib/etcd --name=$1 --initial-cluster=$cluster \
      --initial-advertise-peer-urls=https://$2:2380 --initial-cluster-token=$token \
      --bump-revision=1000000000 --mark-compacted" <"$snapshot"
}

start() { remote "$1" "mv /root/parked/*.yaml /etc/kubernetes/manifests"; }
restart() { remote "$1" "systemctl restart kubelet"; }

for stage in stop restore start restart; do
  jobs=()
  for server in "${servers[@]}"; do
    "$stage" "${server%=*}" "${server#*=}" &
    jobs+=($!)
  done
  for job in "${jobs[@]}"; do wait "$job"; done
done
restart "$worker"
