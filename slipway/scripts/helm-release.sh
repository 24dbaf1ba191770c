#!/bin/bash
# Installs or upgrades a chart. It does not wait: a gate does, and can say what is stuck.
# Stdin: JSON with name, namespace, repository, chart, version, values and patches.
set -euo pipefail
source lib/admin.sh
source lib/one-at-a-time.sh

input=$(cat)
field() { jq -r ".$1" <<<"$input"; }

one_at_a_time "$(field name)"

install_chart() {
  # Helm refuses to touch a release that an interrupted try left pending. One that failed, it upgrades.
  kubectl delete secrets --namespace "$(field namespace)" \
    -l "owner=helm,name=$(field name),status in (pending-install,pending-upgrade,pending-rollback,uninstalling)" \
    >/dev/null || return
  jq .values <<<"$input" | helm upgrade --install "$(field name)" "$(field chart)" --repo "$(field repository)" \
    --version "$(field version)" --namespace "$(field namespace)" --create-namespace --history-max 5 --values - \
    >/dev/null || return
  for object in $(jq -r '.patches // {} | keys[]' <<<"$input"); do
    kubectl patch "$object" --namespace "$(field namespace)" --type merge \
      --patch "$(jq -c --arg object "$object" '.patches[$object]' <<<"$input")" >/dev/null || return
  done
}

# The chart comes over the internet, which may fail in passing, and the API may pause as etcd gains a member.
install_chart || { sleep 2 && install_chart; } || { sleep 10 && install_chart; } || { sleep 20 && install_chart; }
