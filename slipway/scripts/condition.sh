#!/bin/bash
# Prints as JSON how a control plane or a host of etcd is, and changes nothing.
# Stdin: its address if it should serve the API; yes if it should run etcd; how many seconds a certificate must last.
set -euo pipefail
source lib/kubeadm.sh

read -r api_address
read -r runs_etcd
read -r seconds
pki=/etc/kubernetes/pki
export KUBECACHEDIR=/var/lib/slipway/kubectl-cache
whether() { if "$@" &>/dev/null; then echo true; else echo false; fi; }
twice() { "$@" || { sleep 2 && "$@"; }; }
api() { kubectl --kubeconfig /etc/kubernetes/admin.conf --server "https://$api_address:6443" --request-timeout 5s "$@"; }
etcd() {
  curl --silent --fail --max-time 5 --noproxy '*' --cacert $pki/etcd/ca.crt --cert $pki/etcd/healthcheck-client.crt \
    --key $pki/etcd/healthcheck-client.key "https://127.0.0.1:2379$1"
}
is_diverted() { [[ $(iptables --wait --table nat --list-rules SLIPWAY-KUBE-DIVERT-PRE) == *DNAT* ]]; }
has_v2() { grep -qsE -- '--enable-v2(=true)?$|ETCD_ENABLE_V2' /etc/kubernetes/manifests/etcd.yaml; }
ends_soon() {
  local file
  for file in "$pki"/*.crt "$pki"/etcd/*.crt ${api_address:+/var/lib/kubelet/pki/kubelet.crt}; do
    [[ ! -e $file || $file == *ca.crt ]] || openssl x509 -noout -checkend "$seconds" -in "$file" || return 0
  done
  return 1
}

healthy=true version='' cordoned=''
if [[ $runs_etcd == yes ]]; then
  healthy=$(whether twice etcd /health)
  version=$(etcd /version || true)
fi
if [[ -n $api_address ]] && $healthy; then
  healthy=$(whether twice api get --raw /readyz)
  ! $healthy || cordoned=$(api get nodes --field-selector spec.unschedulable=true --output json || true)
fi
# The Nodes go through stdin, since an argument could not hold many.
jq -cs --arg attempt "$(head -n 1 "$attempted" 2>/dev/null)" --argjson etcd "${version:-null}" \
  --argjson healthy "$healthy" --argjson joined "$(whether test -e "$joined")" \
  --argjson renewing "$(whether test -e /etc/slipway/renewing)" --argjson expiring "$(whether ends_soon)" \
  --argjson diverted "$(whether is_diverted)" --argjson etcd_v2 "$(whether has_v2)" \
  '{$joined, $attempt, $healthy, $renewing, $expiring, $diverted, $etcd_v2, etcd_version: ($etcd.etcdserver // ""),
    cordoned: [.[].items[].metadata | select(.annotations["slipway-cordoned"]).name]}' <<<"$cordoned"
