#!/bin/bash
# Follows the joins: makes the nodes' labels and taints match the config, and removes the Nodes of lost machines, the
# tokens of joins that were cut short and the cordons of drains that were. Stdin: JSON with the selector of Slipway's
# nodes, each node's labels and taints, and the description of Slipway's tokens.
set -euo pipefail
source lib/admin.sh
source lib/one-at-a-time.sh
source lib/patch-node.sh

input=$(cat)
one_at_a_time node-settings

kubectl get secrets --namespace kube-system --field-selector type=bootstrap.kubernetes.io/token -o json |
  jq -r --arg ours "$(jq -r .tokens <<<"$input")" \
    '.items[] | select(.data.description == ($ours | @base64)) | .metadata.name' |
  xargs -r kubectl delete secrets --namespace kube-system --ignore-not-found >/dev/null

# A slow machine's kubelet registers its Node well after the join has ended. The patch names one that never does.
mapfile -t awaited < <(jq -r '.nodes | keys[] | "node/\(.)"' <<<"$input")
kubectl wait --for=create --timeout=120s "${awaited[@]}" >/dev/null || true
while read -r node; do
  patch_node "$node" "$(jq --arg name "$node" '.nodes[$name]' <<<"$input")"
done < <(jq -r '.nodes | keys[]' <<<"$input")

present=$(kubectl get nodes -l "$(jq -r .selector <<<"$input")" -o json)
named() { jq -r --argjson wanted "$(jq '.nodes | keys' <<<"$input")" ".items[] | select($1) | .metadata.name" <<<"$present"; }
# shellcheck disable=SC2016
is_wanted='(.metadata.name | IN($wanted[]))'
while read -r node; do
  kubectl patch node "$node" --type merge \
    --patch '{"metadata": {"annotations": {"slipway-cordoned": null}}, "spec": {"unschedulable": null}}' >/dev/null
done < <(named "$is_wanted"' and .metadata.annotations["slipway-cordoned"]')
# A node that leaves while it lives is drained later, once ingress has moved.
while read -r node; do
  kubectl delete node "$node" --ignore-not-found
done < <(named "($is_wanted | not)"' and any(.status.conditions[]?; .type == "Ready" and .status == "Unknown")')
