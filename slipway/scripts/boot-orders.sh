#!/bin/bash
# Asks the boot host about one machine's install. Stdin: a request for boot_orders.py.
set -euo pipefail
umask 022

request=$(cat)
/usr/bin/python3 -I - /var/lib/slipway/boot "$request" <<'PYTHON'
source boot_orders.py
PYTHON
