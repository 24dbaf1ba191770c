#!/bin/bash
# Answers one request on a host of etcd. Stdin: JSON with the request and what it needs: kubeadm's config and an archive
# of keys, a path and a body for etcd's HTTP gateway, or a peer's address.
set -euo pipefail
source lib/kubeadm.sh
umask 022

input=$(cat)
field() { jq -r "$1" <<<"$input"; }
pki=etc/kubernetes/pki
config=$(mktemp)
trap 'rm -f "$config"' EXIT
field .config >"$config"
phase() { quietly kubeadm init phase "$@" --config "$config"; }
archive() { (cd / && tar -cz "$@" | base64 -w 0); }

# With no API server to take orders from, this kubelet only keeps etcd's static pod running.
run_kubelet_alone() {
  jq -n '{
    apiVersion: "kubelet.config.k8s.io/v1beta1", kind: "KubeletConfiguration", enableServer: false,
    authentication: {anonymous: {enabled: false}, webhook: {enabled: false}}, authorization: {mode: "AlwaysAllow"},
    cgroupDriver: "systemd", staticPodPath: "/etc/kubernetes/manifests",
    containerRuntimeEndpoint: "unix:///run/containerd/containerd.sock"
  }' | install -D -m 0644 /dev/stdin /etc/slipway/etcd-kubelet.json
  printf '[Service]\nExecStart=\nExecStart=/usr/bin/kubelet --config=/etc/slipway/etcd-kubelet.json\n' |
    put 0644 /etc/systemd/system/kubelet.service.d/20-slipway-etcd.conf
  systemctl daemon-reload
  systemctl restart kubelet
}

source lib/ledger.sh
source lib/hardening.sh

case $(field .request) in
  authority)
    [[ ! -e /$pki/etcd/ca.key ]] || archive "$pki"/etcd/ca.{crt,key}
    ;;
  new-authority)
    phase certs etcd-ca
    archive "$pki"/etcd/ca.{crt,key}
    ;;
  start)
    take_lock
    # A member that was started with other peers would be of another cluster.
    if [[ -e $joined ]] && cmp --silent "$config" "$attempted"; then exit 0; fi
    [[ ! -e $attempted ]] || wipe
    install -D -m 0644 "$config" "$attempted"
    field .archive | base64 --decode | tar -xz -C /
    for certificate in etcd-server etcd-peer etcd-healthcheck-client apiserver-etcd-client; do
      phase certs "$certificate"
    done
    phase etcd local
    run_kubelet_alone
    harden_etcd_host
    touch "$joined"
    ;;
  client-keys)
    archive "$pki"/etcd/ca.crt "$pki"/apiserver-etcd-client.{crt,key}
    ;;
  call)
    body=$(field '.body // empty | tojson')
    curl --silent --show-error --max-time 8 --noproxy '*' --cacert "/$pki/etcd/ca.crt" \
      --cert "/$pki/etcd/healthcheck-client.crt" --key "/$pki/etcd/healthcheck-client.key" \
      ${body:+--data "$body"} "https://127.0.0.1:2379$(field .path)"
    ;;
  knock)
    status=0
    # shellcheck disable=SC2016
    timeout 4 bash -c ': <"/dev/tcp/$0/2380"' "$(field .peer)" 2>/dev/null || status=$?
    ((status != 124)) || echo silent
    ;;
esac
