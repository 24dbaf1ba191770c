#!/bin/bash
# Gives a machine what an owner might have before Slipway comes: a kubeconfig, programs, and a Podman network.
set -euo pipefail

for home in /root /home/ops; do
  install -d -o "${home##*/}" "$home/.kube"
  echo '{current-context: mine, contexts: [{name: mine, context: {cluster: mine}}],
    clusters: [{name: mine, cluster: {server: "https://127.0.0.1:1"}}]}' >"$home/.kube/config"
done
printf '#!/bin/sh\nexit 1\n' | install /dev/stdin /usr/local/bin/helm
[[ $HOSTNAME != node* ]] || exit 0 # That one keeps an empty /opt.
printf '#!/bin/sh\nexit 1\n' | install -D /dev/stdin /opt/cni/bin/vlan
install -D -m 0644 /dev/stdin /etc/cni/net.d/87-podman.conflist <<<'{"cniVersion": "1.0.0", "name": "podman",
  "plugins": [{"type": "bridge", "bridge": "cni-podman0", "ipam": {"type": "host-local", "subnet": "10.88.0.0/16"}}]}'
