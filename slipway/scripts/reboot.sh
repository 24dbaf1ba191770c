#!/bin/bash
# One host's part in `slipway reboot`. It keeps its own place in the run, so that any checkout can resume.
# Stdin: the request, then its argument.
set -euo pipefail

read -r request
read -r argument || true
mark=/var/lib/slipway/reboot
boot_id=$(</proc/sys/kernel/random/boot_id)

reasons() {
  local booted pid
  booted=$(awk '$1 == "btime" { print $2 }' /proc/stat)
  if [[ -n $(find /boot -maxdepth 1 -name 'vmlinuz-*' -newerct "@$booted" 2>/dev/null) ]]; then
    echo 'a new kernel is installed'
  elif [[ -e /run/reboot-required ]]; then
    echo 'an update asks for it'
  fi
  pid=$(systemctl show --value --property MainPID containerd)
  [[ $(readlink "/proc/$pid/exe" || true) != *' (deleted)' ]] || echo 'containerd was updated and still runs the old program'
}

# Unattended upgrades leave it alone.
runtime_has_update() {
  LC_ALL=C apt-cache policy '^containerd(\.io)?$' 2>/dev/null |
    awk '$1 == "Installed:" { own = $2 } $1 == "Candidate:" && own != "(none)" && own != $2 { found = 1 } END { exit !found }'
}

services() {
  local unit
  for unit in /etc/systemd/system/multi-user.target.wants/slipway-*.service; do
    [[ ! -e $unit ]] || echo "services ${unit##*/}"
    [[ ! -e $unit ]] || systemctl is-active --quiet "${unit##*/}" || echo "stopped ${unit##*/}"
  done
}

restart() {
  sync
  systemd-run --quiet --on-active=1 --timer-property=AccuracySec=100ms systemctl reboot # After this script has answered.
}

case $request in
  look)
    stage=$(cat "$mark" 2>/dev/null || true)
    [[ $stage != restarting* ]] || { [[ $stage == *"$boot_id" ]] && stage=restarting || stage=restarted; }
    echo "stage $stage"
    echo "boot_id $boot_id"
    reasons | sed 's/^/reasons /'
    services
    ! runtime_has_update || echo 'runtime_has_update true'
    ;;
  mark) install -D -m 0644 /dev/stdin "$mark" <<<"$argument" ;;
  restart)
    echo "restarting $boot_id" >"$mark"
    restart
    ;;
  from-network)
    # Debian has put itself first in UEFI's order. Prints the PXE entry that comes next, if there is one.
    entry=$(efibootmgr 2>/dev/null | grep -vF 'Uri(' | sed -nE "s/^Boot([0-9A-F]{4}).*MAC\(${argument//:/},.*IPv4.*/\1/p" | sed -n 1p) || true
    [[ -z $entry ]] || { efibootmgr --quiet --bootnext "$entry" && echo "$entry"; }
    restart
    ;;
  end) rm -f "$mark" ;;
esac
