# On an existing machine, kubectl and Helm may be set up for its owner's clusters. Slipway's have a folder of their own.
if [[ -r /var/lib/slipway/admin/env ]]; then
  # shellcheck disable=SC1091
  . /var/lib/slipway/admin/env
elif [[ -e /var/lib/slipway/owner ]]; then
  # An earlier release kept the kubeconfig here, where it may have been changed since.
  export KUBECONFIG=$HOME/.kube/config
  unset "${!HELM_@}"
  if [[ $(grep -csE '^- (cluster|context):' "$KUBECONFIG") != 2 ]] ||
    ! grep -qxF "  name: slipway-admin-host@$(cut -d' ' -f1 /var/lib/slipway/owner)" "$KUBECONFIG"; then
    echo "$HOSTNAME has no kubeconfig for this stack's cluster. Run pulumi up, which writes one." >&2
    exit 1
  fi
fi
