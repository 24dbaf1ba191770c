#!/bin/bash
# Asks the API to evict pods, and prints each that it refuses, with its words. Stdin: NAMESPACE/NAME, one a line.
set -euo pipefail
source lib/admin.sh

while IFS=/ read -r namespace name; do
  eviction=$(jq -n --arg name "$name" '{apiVersion: "policy/v1", kind: "Eviction", metadata: {name: $name}}')
  said=$(kubectl create --raw "/api/v1/namespaces/$namespace/pods/$name/eviction" --filename - \
    --request-timeout 30s 2>&1 <<<"$eviction") && continue
  [[ $said == *'(NotFound)'* ]] || echo "$namespace/$name ${said##*$'\n'}"
done
