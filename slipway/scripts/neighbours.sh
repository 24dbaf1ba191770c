#!/bin/bash
# Prints which of some addresses on this host's own subnets are in use: each with its MAC, and whether a port is open.
# Stdin: lines of an address and a port.
set -uo pipefail

while read -r address port; do
  (
    ip -4 neighbour flush to "$address" # The cache may hold a machine that has gone.
    # shellcheck disable=SC2016
    timeout 4 bash -c ': <"/dev/tcp/$0/$1"' "$address" "$port" 2>/dev/null && port=open || port=closed
    ip -4 neighbour show to "$address" | sed -nE "s/.* lladdr ([^ ]+).*/$address \1 $port/p"
  ) &
done
wait
