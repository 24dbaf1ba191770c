#!/bin/bash
# Prints the cluster's state, each part under a line `==> FILE`. Tables only: a pod's spec can hold secrets.
set -uo pipefail
source lib/admin.sh

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
ask() { timeout 12 kubectl --request-timeout=10s "${@:2}" >"$work/$1" 2>&1 & }

ask nodes.txt get nodes --output wide
ask workloads.txt get pods,services,ingresses,persistentvolumeclaims --all-namespaces --output wide
ask events.txt get events --all-namespaces --sort-by .lastTimestamp
wait
for file in "$work"/*; do
  printf '\n==> %s\n' "${file##*/}"
  tail -n 2000 "$file"
done
