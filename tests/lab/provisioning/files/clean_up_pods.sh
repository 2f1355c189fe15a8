#!/bin/sh
# Usage: NODE. Waits for it without limit.
until $KUBECTL wait --request-timeout=5s --timeout=5s --for=condition=Ready "node/$1" >/dev/null 2>&1; do sleep 1; done
$KUBECTL delete pods --namespace=kube-system --selector='k8s-app in (kube-dns,kube-dns-autoscaler,canal,cilium)' --wait=false
