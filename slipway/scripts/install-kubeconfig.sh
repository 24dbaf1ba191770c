#!/bin/bash
# Gives a kubeconfig to Slipway's scripts, to root and to the login user. Stdin: the kubeconfig.
set -euo pipefail
umask 022
source lib/ledger.sh
source lib/give-back.sh

kubeconfig=$(cat)
admin=/var/lib/slipway/admin

keep_apart() {
  install -d -m 0700 -o "${SUDO_USER:-root}" "$admin/home"
  put 0600 "$admin/kubeconfig" <<<"$kubeconfig"
  chown "${SUDO_USER:-root}" "$admin/kubeconfig"
  put 0644 "$admin/env" <<ENV
# For bash. It points kubectl and Helm at Slipway's cluster.
unset "\${!HELM_@}"
export PATH=$admin/bin:\$PATH KUBECONFIG=$admin/kubeconfig KUBECACHEDIR=$admin/home/kubectl KUBERC=off
export HELM_CACHE_HOME=$admin/home/cache HELM_CONFIG_HOME=$admin/home/config HELM_DATA_HOME=$admin/home/data
ENV
}

[[ ! -e /var/lib/slipway/owner ]] || keep_apart
for user in root ${SUDO_USER:-}; do
  home=$(getent passwd "$user" | cut -d: -f6)
  config=$home/.kube/config
  # On an existing machine, only a user who has no kubeconfig gets a copy.
  if [[ -e /var/lib/slipway/owner ]]; then
    ! is_claimed "$config" || give_back "$config"
    [[ ! -e $config && ! -L $config ]] || continue
  fi
  claim "$home"/{.kube/cache,.cache/helm}
  [[ -d $home/.kube ]] || install -d -m 0700 -o "$user" "$home/.kube"
  put 0600 "$config" <<<"$kubeconfig"
  chown "$user" "$config"
done
