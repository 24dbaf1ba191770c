#!/bin/bash
# Keeps an existing machine up with this release. Stdin: the reset script.
set -euo pipefail
umask 022
source lib/ledger.sh
source lib/give-back.sh
source lib/admin-tools.sh

install -m 0700 /dev/stdin /var/lib/slipway/reset.new
mv /var/lib/slipway/reset.new /var/lib/slipway/reset
chmod 0755 /var/lib/slipway

# An earlier release installed these over the owner's.
for tool in kubectl helm; do
  path=/usr/local/bin/$tool
  if [[ -f $path && ! -L $path ]] && is_claimed "$path"; then
    [[ -e $tools/$tool ]] || put 0755 "$tools/$tool" <"$path"
    give_back "$path"
  fi
  [[ ! -e $tools/$tool ]] || offer_tool "$tool"
done
