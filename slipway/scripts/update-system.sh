#!/bin/bash
# Installs the system's updates. Kubernetes' packages are held, and no package is removed.
set -euo pipefail
source lib/fail.sh
source lib/way-out.sh
source lib/ledger.sh
source lib/packages.sh

mapfile -t sites < <(package_sites)
require_way_out "${sites[@]}"
echo "Updating the packages of $HOSTNAME"
said=$(apt_get update 2>&1) || apt_failed "$said"
said=$(apt_get upgrade -y --with-new-pkgs 2>&1) || apt_failed "$said"
grep -E '^[0-9]+ upgraded' <<<"$said" || true
