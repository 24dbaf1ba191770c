#!/bin/bash
# Prints which of some addresses on this host's own subnets are in use: each with its MAC, and whether sshd answers.
# Stdin: lines of an address and a port.
set -uo pipefail

while read -r address port; do
  (
    # shellcheck disable=SC2016
    said=$(LC_ALL=C timeout 4 bash -c ': <"/dev/tcp/$0/$1"' "$address" "$port" 2>&1) && said=open
    read -ra entry < <(ip -4 neighbour show to "$address")
    # An entry that nothing has confirmed may be of a machine that is long gone.
    [[ $said == @(open|*refused*) || ${entry[*]} == *REACHABLE* ]] || exit 0
    [[ $said == open ]] || said=closed
    echo "$address ${entry[4]:-unknown} $said"
  ) &
done
wait
