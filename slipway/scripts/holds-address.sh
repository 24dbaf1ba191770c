#!/bin/bash
# Prints holder, standby, or which of the load balancer's services is down. Stdin: the virtual IP.
set -euo pipefail

read -r address
for service in haproxy keepalived; do
  systemctl is-active --quiet "slipway-$service" || { echo "$service" && exit 0; }
done
if [[ -n $(ip -4 -o address show to "$address/32") ]]; then echo holder; else echo standby; fi
