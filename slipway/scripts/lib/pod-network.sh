# Tells the cluster's pod network from those of a machine's owner, whose runtimes use the same folders and names.
cni_configs=(/etc/cni/net.d/10-{flannel,calico}.conflist)

# earlier LIST: what lib/before-node.sh noted. The first release noted nothing.
earlier() { cat "/var/lib/slipway/ledger/before/$1" 2>/dev/null || true; }
was_there() { grep -qxF -- "$2" <<<"$(earlier "$1")"; }

# A network's own name comes before any plugin's.
cluster_networks() {
  local config
  for config in "${cni_configs[@]}"; do
    { grep -soP '"name"\s*:\s*"\K[\w.-]+' "$config" || true; } | sed -n 1p
  done | xargs
}

# Its links, and the addresses that it has handed out.
forget_pod_range() {
  local link network
  for link in flannel.1 vxlan.calico; do
    was_there links "$link" || ip link delete "$link" 2>/dev/null || true
  done
  # Other runtimes call their bridge so too.
  [[ -e /var/lib/slipway/owner && ! -e ${cni_configs[0]} ]] || was_there links cni0 || ip link delete cni0 2>/dev/null || true
  [[ -e /var/lib/slipway/owner ]] || rm -rf /var/lib/cni/networks
  for network in $(cluster_networks); do
    rm -rf "/var/lib/cni/networks/$network"
  done
  rm -f /run/flannel/subnet.env
}
