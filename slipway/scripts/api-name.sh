#!/bin/bash
# Pins the API's name in /etc/hosts, so that no node depends on a DNS server. Stdin: the address, then the name.
set -euo pipefail

read -r address
read -r name
# cloud-init may write /etc/hosts anew from its template at each boot. A pod on the host's network, such as kube-proxy,
# has a copy from when it started.
for file in /etc/hosts /etc/cloud/templates/hosts.debian.tmpl /var/lib/kubelet/pods/*/etc-hosts; do
  [[ -e $file ]] || continue
  [[ $file == /etc/* ]] || grep -q ' # slipway$' "$file" || continue
  others=$(grep -av ' # slipway$' "$file" || true) # Without -a, a line that is not UTF-8 would be lost.
  printf '%s\n%s %s # slipway\n' "$others" "$address" "$name" >"$file"
done
