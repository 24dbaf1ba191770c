#!/bin/bash
# Takes an existing machine into a stack. Prints ready, waiting or failed, then the evidence, then a failure's fix.
# Stdin: the login user, the cluster's name, the stack's public key, whether the host will run a kubelet, whether to
# only look, and then the reset script, which stays on the host for when a destroy could not reach it.
set -euo pipefail
umask 022
source lib/cluster-traces.sh

read -r user
read -r cluster
read -r key
read -r runs_kubelet
read -r look_only
owner=/var/lib/slipway/owner

answer() {
  printf '%s\n' "$@"
  exit 0
}

[[ $(systemctl is-active cloud-final 2>/dev/null) != activating && $(systemctl is-system-running) != initializing ]] ||
  answer waiting 'it is still running its first boot'

# No skipped check lifts these two, because a reset would destroy the other cluster.
if [[ -e $owner ]]; then
  [[ $(<"$owner") == "$cluster $key" ]] ||
    answer failed "it is in the Slipway cluster $(cut -d' ' -f1 "$owner"), under a key that this stack's state does not hold" \
      'If that is the cluster you mean, select its stack and backend. Otherwise use another machine. Only if nobody needs that cluster any more, erase its part with sudo /var/lib/slipway/reset there.'
elif [[ $runs_kubelet == True && -n $(cluster_trace) ]]; then
  answer failed "it holds $(cluster_trace), of a cluster that Slipway did not make" 'Uninstall that cluster, or use another machine.'
fi

[[ $look_only == False ]] || answer ready "$(</etc/machine-id)"

source lib/ledger.sh
echo "$cluster $key" >"$owner"
install -m 0700 /dev/null /var/lib/slipway/reset
cat >/var/lib/slipway/reset
home=$(getent passwd "$user" | cut -d: -f6)
keys=$home/.ssh/authorized_keys
if ! grep -qF "$key" "$keys" 2>/dev/null; then
  [[ -d $home/.ssh ]] || { note made-for-key "$home/.ssh" && install -d -m 0700 -o "$user" "$home/.ssh"; }
  [[ -e $keys ]] || { note made-for-key "$keys" && install -m 0600 -o "$user" /dev/null "$keys"; }
  [[ -z $(tail -c 1 "$keys") ]] || echo >>"$keys"
  note key-files "$keys"
  echo "$key slipway" >>"$keys"
elif grep -qxF "$key slipway" "$keys"; then # A network install put it there.
  note key-files "$keys"
fi
answer ready "$(</etc/machine-id)"
