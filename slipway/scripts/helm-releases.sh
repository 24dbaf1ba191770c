#!/bin/bash
# Stops a Helm that still runs for the add-ons. Then prints each revision of each release: its namespace and its labels.
set -euo pipefail
source lib/admin.sh
source lib/helm-lock.sh

take_helm_lock
kubectl --request-timeout=60s get secrets --all-namespaces --selector owner=helm \
  --output 'jsonpath={range .items[*]}{.metadata.namespace} {.metadata.labels}{"\n"}{end}'
