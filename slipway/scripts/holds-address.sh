#!/bin/bash
# Prints holder, standby (another machine serves the address), alone, or which of the load balancer's services is down.
# Stdin: the virtual IP, then a port that its holder listens on.
set -euo pipefail

read -r address
read -r port
for service in haproxy keepalived; do
  systemctl is-active --quiet "slipway-$service" || { echo "$service" && exit 0; }
done
# shellcheck disable=SC2016
if [[ -n $(ip -4 -o address show to "$address/32") ]]; then
  echo holder
elif timeout 2 bash -c ': <"/dev/tcp/$0/$1"' "$address" "$port" 2>/dev/null; then
  echo standby
else
  echo alone
fi
