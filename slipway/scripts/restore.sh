#!/bin/bash
# One part of a restore on one host. Stdin: a line of JSON with the request and what it needs; for `stage`, the snapshot.
set -euo pipefail
source lib/kubeadm.sh
source lib/static-pods.sh
source lib/etcd-tools.sh
source lib/pod-network.sh

read -r input
field() { jq -r "$1" <<<"$input"; }
work=/var/lib/slipway/restore
export KUBECACHEDIR=/var/lib/slipway/kubectl-cache
# Not through the balancer, which has yet to hear of this server.
as_admin() { kubectl --kubeconfig /etc/kubernetes/admin.conf --server "https://$(field .address):6443" --request-timeout 20s "$@"; }

stage() {
  take_lock
  rm -rf "$work"
  install -d -m 0700 "$work"
  cat >"$work/etcd.db"
  # The token gives the cluster a new ID, so that no member of the old one is taken for a peer.
  quietly on_snapshot restore /work/etcd.db --data-dir /work/data --name "$(field .name)" \
    --initial-cluster "$(field '.name + "=" + .peer')" --initial-advertise-peer-urls "$(field .peer)" \
    --initial-cluster-token "restore-$(field .bump)" --bump-revision "$(field .bump)" --mark-compacted ||
    { rm -rf "$work" && exit 1; }
  rm "$work/etcd.db"
}

# What is overwritten may be newer than every backup.
set_aside() {
  local aside path
  aside=/var/lib/slipway/before-restore-$(field .id)
  install -d -m 0700 "$aside"
  for path in /etc/kubernetes/pki /etc/slipway/apiserver; do
    [[ ! -d $path ]] || cp -a "$path" "$aside"
  done
  [[ -d /var/lib/etcd/member ]] || return 0
  systemctl stop kubelet
  end_container etcd
  mv /var/lib/etcd/member "$aside"
}

case $(field .request) in
  stage)
    stage
    ;;
  clear)
    take_lock
    [[ -z $(field .id) || ! -e $joined ]] || set_aside
    wipe
    [[ -z $(field .mark) ]] || field .mark | install -D -m 0644 /dev/stdin "$attempted"
    forget_pod_range
    ;;
  adopt)
    take_lock
    install -d -m 0700 /var/lib/etcd
    mv -T "$work/data/member" /var/lib/etcd/member
    rm -rf "$work"
    ;;
  keys)
    field .archive | base64 --decode | tar -xzm -C /
    ;;
  identify)
    cat /etc/machine-id
    [[ ! -e $joined ]] || cat /etc/kubernetes/pki/ca.crt
    ;;
  'list the Nodes')
    as_admin get nodes --selector "$(field .selector)" --output json |
      jq -c '[.items[] | {key: .metadata.name, value: {machine: .status.nodeInfo.machineID, provider: .spec.providerID}}] | from_entries'
    ;;
  'delete Nodes')
    mapfile -t names < <(field '.names[]')
    as_admin delete nodes --ignore-not-found --wait=false -- "${names[@]}"
    ;;
  register)
    # A Node that is made anew gets another range, and the bridge would keep the old one's address.
    forget_pod_range
    systemctl restart kubelet
    ;;
esac
