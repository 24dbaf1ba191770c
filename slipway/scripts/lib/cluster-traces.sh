# Prints the first sign of a cluster on this machine, if there is one.
cluster_trace() {
  local trace
  for trace in '/etc/kubernetes/*.conf' '/var/lib/etcd/*' '/var/lib/kubelet/pods/*' '/etc/kubernetes/manifests/*' '/etc/kubernetes/pki/*'; do
    ! compgen -G "$trace" >/dev/null || { echo "$trace" && return; }
  done
}
