#!/bin/bash
# Takes back what Slipway put on an existing machine, the stack's key last. What its owner has come to use stays.
set -euo pipefail
source lib/fail.sh
source lib/ledger.sh
source lib/give-back.sh
source lib/egress-files.sh
source lib/packages.sh
source lib/tunnel-users.sh
source lib/firewall.sh
source lib/pod-network.sh
source lib/reset-node.sh

listed() { sort -u "$ledger/$1" 2>/dev/null || true; }

remove_services() {
  local unit
  for unit in /etc/systemd/system/slipway-*.{timer,service}; do
    [[ ! -e $unit ]] || ! is_claimed "$unit" || systemctl disable --quiet --now "${unit##*/}"
  done
}

# Slipway uses one namespace of containerd, and runs the other two under units of its own.
owner_uses() {
  case $1 in
    containerd) grep -qvxE 'k8s\.io|' <<<"$(ctr namespaces list -q 2>/dev/null)" ;;
    haproxy | keepalived) systemctl is-enabled --quiet "$1" 2>/dev/null ;;
    *) false ;;
  esac
}

release_packages() {
  local package file held=()
  while IFS= read -r file; do
    dpkg-statoverride --quiet --remove "$file"
    [[ ! -e $file ]] || chmod 0644 "$file"
  done < <(listed overrides)
  [[ -e $ledger/node ]] || return 0
  for package in kubelet kubeadm kubectl; do
    ! is_installed "$package" || was_there holds "$package" || held+=("$package")
  done
  ((${#held[@]})) || return 0
  apt_get check >/dev/null || true # apt-mark would not wait for the lock.
  apt-mark unhold "${held[@]}" >/dev/null
}

# A package that the owner's later installs need stays, and so do config files that were there before their package.
remove_packages() {
  local package ours=() purged=() removed
  while read -r package; do
    ! is_installed "$package" || owner_uses "$package" || ours+=("$package")
  done < <(listed packages)
  if ((${#ours[@]})); then
    removed=$(apt_get remove --simulate "${ours[@]}" | awk '$1 == "Remv" { print $2 }')
    if ! grep -qvxFf <(printf '%s\n' "${ours[@]}") <<<"$removed"; then
      apt_get remove -y --allow-change-held-packages "${ours[@]}" >/dev/null
    else
      dpkg --remove "${ours[@]}" >/dev/null || printf '%s install\n' "${ours[@]}" | dpkg --set-selections 2>/dev/null
    fi
  fi
  while read -r package; do
    [[ $(package_status "$package") != config-files ]] || purged+=("$package")
  done < <(comm -23 <(listed packages) <(listed configured))
  ((${#purged[@]} == 0)) || apt_get purge -y "${purged[@]}" >/dev/null
}

remove_added() {
  local path=$1
  case $path in
    /etc/slipway* | /var/lib/slipway/*) ;;
    # Other programs keep their things in these too.
    /etc/cni | /etc/cni/net.d | /opt/cni | /opt/cni/bin | /var/lib/cni | /var/log/containers | */.config/helm | */dnsmasq)
      [[ ! -d $path ]] || find "$path" -xdev -depth -type d -empty -delete
      return
      ;;
    */containerd | */haproxy | */keepalived) ! command -v "${path##*/}" >/dev/null || return 0 ;;
    *) [[ -d $path || ${path##*/} == *slipway* ]] || { give_back "$path" && return; } ;;
  esac
  rm -rf --one-file-system "$path"
}

restore_files() {
  local path others
  hash -r
  while IFS= read -r path; do
    # What was replaced in a folder that Slipway added came with one of its packages.
    grep -qxF "${path%/*}" "$ledger/added" || give_back "$path"
  done < <(listed replaced)
  while IFS= read -r path; do
    remove_added "$path"
  done < <(listed added | tac)
  listed parents | tac | xargs -r -d '\n' rmdir 2>/dev/null || true
  for path in /etc/hosts /etc/cloud/templates/hosts.debian.tmpl; do
    grep -qs ' # slipway$' "$path" || continue
    others=$(grep -av ' # slipway$' "$path" || true)
    echo "$others" >"$path"
  done
  systemctl daemon-reload
  [[ ! -e $ledger/node ]] || systemctl try-restart containerd 2>/dev/null || true
}

# userdel would refuse an account whose ID some container happens to run under.
remove_accounts() {
  local name
  for name in $(listed users); do
    ! getent passwd "$name" >/dev/null || userdel --force "$name"
  done
  for name in $(listed groups); do
    ! getent group "$name" >/dev/null || groupdel "$name"
  done
}

remove_key() {
  local keys key others
  [[ -e $ledger/key-files ]] || return 0
  key=$(cut -d' ' -f2- /var/lib/slipway/owner && listed stack-keys)
  while IFS= read -r keys; do
    [[ -e $keys ]] || continue
    others=$(grep -avF "$key" "$keys" | grep -av ' slipway-backup$' || true)
    printf '%s' "${others:+$others$'\n'}" >"$keys"
  done <"$ledger/key-files"
  listed made-for-key | tac | while IFS= read -r keys; do
    find "$keys" -maxdepth 0 -empty -delete 2>/dev/null || true
  done
}

if [[ -e $ledger/node ]]; then
  if [[ ! -d $ledger/before && -d /opt ]] && ! grep -qx /opt "$ledger/parents"; then
    stat --format '%a %u %g %n' /opt | install -D /dev/stdin "$ledger/before/folders"
  fi
  remove_node
fi
remove_tunnel_users
remove_services
drop_egress
release_packages
remove_packages
restore_files
restore_what_was_there
restore_kernel_settings
remove_accounts
remove_key
rm -rf /var/lib/slipway
