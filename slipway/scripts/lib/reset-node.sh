# Takes Kubernetes off an existing machine. Needs lib/ledger.sh, lib/firewall.sh and lib/pod-network.sh.
: "${ledger:?}" "${cni_configs:?}"

remove_pod_network() {
  local networks network tool
  networks=$(cluster_networks)
  forget_pod_range
  [[ ! -e ${cni_configs[1]} ]] || ip route flush proto 80 type blackhole 2>/dev/null || true
  for tool in iptables ip6tables; do
    command -v "$tool-save" >/dev/null || continue
    "$tool-save" | cluster_rules_removal "$networks" "$(earlier chains | xargs)" | "$tool-restore" --wait --noflush ||
      echo "Some of the cluster's $tool rules stay on $HOSTNAME until it reboots." >&2
  done
  for network in $networks; do
    rm -rf /var/lib/cni/results/"$network"-*
  done
  rm -rf /var/lib/cni/flannel /var/lib/cni/results/{cni-loopback,slipway-wait}-*
  rm -f /opt/cni/bin/{flannel,calico,calico-ipam} /etc/cni/net.d/calico-kubeconfig "${cni_configs[@]}"
}

remove_node() {
  local mount
  if command -v kubeadm >/dev/null; then
    kubeadm reset --force --skip-phases remove-etcd-member --cri-socket unix:///run/containerd/containerd.sock >/dev/null
    systemctl stop kubelet
    was_there units 'kubelet enabled' || systemctl disable --quiet kubelet
  fi
  if systemctl is-active --quiet containerd; then
    { ctr -n k8s.io images list -q | grep -vxFf <(earlier images) || true; } |
      xargs -r ctr -n k8s.io images remove --sync >/dev/null
    ! was_there units 'containerd disabled' || systemctl disable --quiet containerd
  fi
  remove_pod_network
  while read -r mount; do
    umount --lazy "$(printf %b "$mount")"
  done < <(findmnt -rno TARGET | grep -E '^(/var/lib/kubelet/|/run/calico/|/run/containerd/.*/k8s.io/)' | sort -r)
  # The skipped phase would have done this. Adoption proved that it was empty before.
  rm -rf /var/lib/etcd/*
  rm -rf /etc/kubernetes/tmp/kubeadm-* /run/slipway-kubeadm.lock # An upgrade's copies of etcd's data.
  find /var/log/containers -maxdepth 1 -lname '/var/log/pods/*' -delete 2>/dev/null || true
}

# For when the packages and Slipway's files are gone.
restore_what_was_there() {
  local mode user group path
  while read -r mode user group path; do
    [[ -d $path && $path != /var/lib/etcd ]] || install -d -m "$mode" -o "$user" -g "$group" "$path"
  done < <(earlier folders)
  [[ ! -d $ledger/before/files ]] || while IFS= read -r path; do
    [[ -e /$path || -L /$path ]] || { mkdir -p "/${path%/*}" && cp -a "$ledger/before/files/$path" "/$path"; }
  done < <(find "$ledger/before/files" ! -type d -printf '%P\n')
}

# Docker or libvirt, installed since, may count on forwarding. So may a file of the owner's, which is applied last.
restore_kernel_settings() {
  local key
  [[ -d $ledger/sysctl ]] || return 0
  while IFS= read -r key; do
    [[ -e /proc/sys/$key && $(<"/proc/sys/$key") != "$(<"$ledger/sysctl/$key")" ]] || continue
    [[ $key != net/* || -z $(ip -brief link show type bridge) ]] || continue
    cp "$ledger/sysctl/$key" "/proc/sys/$key"
    /usr/lib/systemd/systemd-sysctl --prefix "/$key" || true
  done < <(find "$ledger/sysctl" -type f -printf '%P\n')
}
