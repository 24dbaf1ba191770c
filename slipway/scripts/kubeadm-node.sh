#!/bin/bash
# Makes this host a node. Stdin: JSON with the verb, kubeadm's config, files, an archive of keys, the attempt's name,
# the node's name and address, whether it holds etcd, and for a join its kubelet's certificate.
set -euo pipefail
umask 022
source lib/ledger.sh
source lib/kubeadm.sh
source lib/kubelet-certificate.sh
source lib/hardening.sh

input=$(cat)
field() { jq -r "$1" <<<"$input"; }
encryption=/etc/slipway/apiserver/encryption.json

take_lock
[[ ! -e $joined ]] || exit 0
config=$(mktemp)
trap 'rm -f "$config"' EXIT
field .config >"$config"

run_kubeadm() {
  quietly kubeadm "$@" --config "$config" && return
  echo 'The kubelet last said:' >&2
  journalctl --unit kubelet --lines 5 --output cat --no-pager | cut -c 1-300 >&2
  exit 1
}

write_files() {
  local path
  while read -r path; do
    jq -r --arg path "$path" '.files[$path]' <<<"$input" | install -D -m 0600 /dev/stdin "$path"
  done < <(field '.files | keys[]')
  [[ -z $(field .archive) ]] || field .archive | base64 --decode | tar -xz -C /
}

note_attempt() {
  field .attempt | install -D -m 0644 /dev/stdin "$attempted"
  sync "$attempted"
}

make_encryption_key() {
  [[ ! -s $encryption ]] || return 0
  head -c 32 /dev/urandom | base64 | jq -R '{
    apiVersion: "apiserver.config.k8s.io/v1", kind: "EncryptionConfiguration",
    resources: [{resources: ["secrets"], providers: [{secretbox: {keys: [{name: "key1", secret: .}]}}]}]
  }' | install -D -m 0600 /dev/stdin "$encryption"
}

# Before the kubelet first starts, so that it never serves a certificate of its own making.
harden() {
  install_serving_certificate <<<"$1"
  [[ $(field .holds_etcd) != true ]] || protect_etcd_data
  harden_node
  touch "$hardened"
}

# Each phase of init keeps the keys and data that it finds, so an init that was cut short is finished and not redone.
case $(field .verb) in
  start)
    write_files
    [[ -e $attempted ]] || run_kubeadm init phase preflight
    note_attempt
    make_encryption_key
    run_kubeadm init phase certs all
    certificate=$(issue_serving_certificate "$(field .name)" "$(field .address)")
    harden "$certificate"
    run_kubeadm init phase kubeconfig all
    run_kubeadm init phase etcd local
    run_kubeadm init phase control-plane all
    run_kubeadm init phase kubelet-start
    ;;
  init)
    run_kubeadm init --skip-token-print --skip-phases preflight,certs,kubeconfig,etcd,control-plane,kubelet-start
    touch "$joined"
    ;;
  join)
    note_attempt
    write_files
    harden "$(field .certificate)"
    run_kubeadm join
    touch "$joined"
    ;;
esac
