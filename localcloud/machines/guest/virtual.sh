#!/bin/sh
# At each boot of a virtual machine: has it trust the world's sites, as every other host does.
set -eu

authority=/usr/local/share/ca-certificates/localcloud.crt
[ ! -e $authority ] || exit 0
install -D -m 0644 /.localcloud/localcloud.crt $authority
update-ca-certificates
