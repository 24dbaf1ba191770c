#!/bin/bash
# Answers one request about this host's certificates. Some answers are secrets, so Pulumi itself never runs this.
# Stdin: the request, and for some a line with its argument.
set -euo pipefail
source lib/kubeadm.sh
source lib/static-pods.sh
source lib/kubelet-certificate.sh

read -r request
read -r argument || true
pki=/etc/kubernetes/pki
kubelet_client=/var/lib/kubelet/pki/kubelet-client-current.pem
parts=(etcd kube-apiserver kube-controller-manager kube-scheduler)

embedded() { sed -n "s/^ *client-$1-data: *//p" | head -n 1 | base64 --decode; }
# With the certificate on stdin.
row() { echo "$(date --date "$(openssl x509 -noout -enddate | cut -d= -f2)" +%s) $1"; }

list() {
  local file
  for file in "$pki"/*.crt "$pki"/etcd/*.crt; do
    [[ ! -e $file ]] || row "${file#"$pki"/}" <"$file"
  done
  for file in /etc/kubernetes/{admin,super-admin,controller-manager,scheduler}.conf; do
    [[ ! -e $file ]] || embedded certificate <"$file" | row "${file##*/}"
  done
  [[ ! -e $kubelet_client ]] || row kubelet <"$kubelet_client"
  [[ ! -e $kubelet_client || ! -e $kubelet_pki/kubelet.crt ]] || row kubelet-serving <"$kubelet_pki/kubelet.crt"
}

# Told the version, kubeadm asks neither the API, which may be down for this very reason, nor the internet.
offline_config() {
  printf 'apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\nkubernetesVersion: %s\n' "$(kubeadm version -o short)"
}

renew() {
  local name names=() config
  [[ ! -e $pki/ca.key ]] ||
    names+=(apiserver apiserver-kubelet-client front-proxy-client {admin,controller-manager,scheduler}.conf)
  [[ ! -e /etc/kubernetes/super-admin.conf ]] || names+=(super-admin.conf)
  [[ ! -e $pki/etcd/ca.key ]] || names+=(etcd-{server,peer,healthcheck-client} apiserver-etcd-client)
  config=$(offline_config)
  for name in "${names[@]}"; do
    quietly kubeadm certs renew "$name" --config <(echo "$config")
  done
  # With separate etcd, the API server's certificate for it is made on an etcd host.
  [[ -z $argument ]] || base64 --decode <<<"$argument" | tar -xz -C /
}

restart() {
  local part started
  for part in "${parts[@]}"; do
    [[ -e /etc/kubernetes/manifests/$part.yaml ]] || continue
    end_container "$part"
  done
  # One that kept failing would otherwise wait out its back-off, for up to five minutes.
  systemctl restart kubelet
  started=$SECONDS
  for part in "${parts[@]}"; do
    [[ -e /etc/kubernetes/manifests/$part.yaml ]] || continue
    until [[ -n $(running "$part") ]]; do
      ((SECONDS - started < 360)) || { echo "$part has not started again. Read its log under /var/log/pods." >&2 && exit 1; }
      sleep 1
    done
  done
}

case $request in
  list)
    list
    ;;
  kubeconfig-expiry)
    kubeconfig=/var/lib/slipway/admin/kubeconfig
    [[ -e $kubeconfig ]] || kubeconfig=$(getent passwd "${SUDO_USER:-root}" | cut -d: -f6)/.kube/config
    embedded certificate <"$kubeconfig" | row kubeconfig
    ;;
  begin)
    touch /etc/slipway/renewing
    ;;
  end)
    rm -f /etc/slipway/renewing
    ;;
  renew)
    take_lock
    renew
    restart
    ;;
  renew-etcd-client)
    quietly kubeadm certs renew apiserver-etcd-client --config <(offline_config)
    ;;
  issue-kubelet)
    issued=$(kubeadm kubeconfig user --client-name "system:node:$argument" --org system:nodes --config <(offline_config) 2>/dev/null)
    { embedded certificate <<<"$issued" && embedded key <<<"$issued"; } | base64 -w 0
    ;;
  issue-serving)
    issue_serving_certificate "${argument% *}" "${argument#* }"
    ;;
  replace-serving)
    take_lock
    install_serving_certificate <<<"$argument"
    # It would reload the files by itself, but only for clients that call it by name.
    systemctl restart kubelet
    until [[ -n $(ss -Hltn 'sport = 10250') ]]; do
      ((SECONDS < 300)) || { echo 'The kubelet has not started again. Read its log: journalctl -u kubelet.' >&2 && exit 1; }
      sleep 1
    done
    ;;
  replace-kubelet)
    file=${kubelet_client%current.pem}$(date -u +%F-%H-%M-%S).pem
    base64 --decode <<<"$argument" | install -m 0600 /dev/stdin "$file"
    ln -sf "$file" "$kubelet_client"
    systemctl restart kubelet
    ;;
esac
