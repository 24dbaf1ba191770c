#!/bin/bash
# Pins the API's name in /etc/hosts, so that no node depends on a DNS server. Stdin: the address, then the name.
set -euo pipefail

read -r address
read -r name
# cloud-init may write /etc/hosts anew from its template at each boot.
for file in /etc/hosts /etc/cloud/templates/hosts.debian.tmpl; do
  [[ -e $file ]] || continue
  others=$(grep -av ' # slipway$' "$file" || true) # Without -a, a line that is not UTF-8 would be lost.
  printf '%s\n%s %s # slipway\n' "$others" "$address" "$name" >"$file"
done
