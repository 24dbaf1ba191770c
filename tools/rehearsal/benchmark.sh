#!/bin/bash
# On a host of a kubeadm cluster: prints "ok" or "FAIL", and the number in the CIS Kubernetes Benchmark 1.12, of each
# check that applies to this host and that kubeadm's defaults fail.
verdict() { if "${@:2}"; then echo "ok $1"; else echo "FAIL $1"; fi; }
private() { [[ -e $1 && -z $(find "$@" -perm /177) ]]; }
arguments() { for id in $(pidof "$1"); do tr '\0' '\n' <"/proc/$id/cmdline"; done; }
has() { arguments "$1" | grep -qx -- "$2"; }
present() { [[ -e /etc/kubernetes/manifests/$1.yaml ]]; }

if present etcd; then
  verdict 1.1.12 test "$(stat -c '%U:%G %a' "$(arguments etcd | sed -n 's/^--data-dir=//p')")" = 'etcd:etcd 700'
fi
if present kube-apiserver; then
  verdict 1.2.5 has kube-apiserver --kubelet-certificate-authority=/etc/kubernetes/pki/ca.crt
  verdict 1.2.15 has kube-apiserver --profiling=false
  verdict 1.2.30 has kube-apiserver --service-account-extend-token-expiration=false
  verdict 1.3.2 has kube-controller-manager --profiling=false
  verdict 1.4.1 has kube-scheduler --profiling=false
fi
read -ra units < <(systemctl show kubelet --value --property FragmentPath,DropInPaths | xargs)
verdict 4.1.1 private "${units[@]}"
verdict 4.1.9 private "$(arguments kubelet | sed -n 's/^--config=//p')"
