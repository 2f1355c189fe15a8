#!/bin/sh
# Usage: NODE... Deletes all others.
nodes=$($KUBECTL get nodes --output=name) || exit
for node in $nodes; do
  case " $* " in
  *" ${node#node/} "*) ;;
  *) echo "Deleting node ${node#node/}" && $KUBECTL delete "$node" --wait=false ;;
  esac
done
