#!/bin/bash
# Prints facts about an existing machine, as KEY=VALUE lines, and changes nothing. A fact that cannot be had is empty.
# Stdin: whether to try its resolver, the URLs that it will download from on one line (`none` leaves apt's out too),
# and then the input of egress.sh.
set -uo pipefail
export LC_ALL=C PATH=$PATH:/usr/sbin:/sbin
source lib/fail.sh
source lib/way-out.sh
source lib/egress-input.sh
source lib/cluster-traces.sh

read -r try_resolver
read -ra urls
input=$(cat)
try_out_in "$(mktemp -d)"
trap 'rm -rf "$egress"' EXIT

# each KEY, with the values on stdin.
each() { sed "s/^/$1=/"; }

# One slow connection is no verdict.
tried_twice() {
  local found
  found=$(try_sites "$@")
  if grep -qE '^(proxy-)?route' <<<"$found"; then try_sites "$@"; else grep . <<<"$found"; fi
}

# With a proxy or mirrors, a broken link is followed by its cause and its fix, each after a tab.
explained() {
  local link place words
  while read -r link place; do
    words=
    [[ $link == ok || -z $input ]] || words=$'\t'$(fail_at "$link" "$place" 2>&1)
    echo "$link $place${words/$'\n'Fix: /$'\t'}"
  done
}

address_of() { timeout 4 getent ahostsv4 "slipway-$$-$RANDOM.$1." | awk 'NR == 1 { print $1 }'; }

# Prints the search domain, the wildcard that answers for Services under it, and its answer.
wildcard_on() {
  local domain=svc.$1 answer
  answer=$(address_of "$domain")
  [[ -n $answer ]] || return
  while [[ $domain == *.*.* && $(address_of "${domain#*.}") == "$answer" ]]; do
    domain=${domain#*.}
  done
  echo "$1 *.$domain $answer"
}

{
  sed -nE 's/^(ID|VERSION_ID)="?([^"]*)"?$/\2/p' /etc/os-release | sort -r | xargs | each system
  uname -m | each architecture
  [[ -d /run/systemd/system ]] && echo systemd=true
  getconf _NPROCESSORS_ONLN | each cpus
  awk '$1 == "MemTotal:" { print int($2 / 1024) }' /proc/meminfo | each memory_mb
  df --block-size=1M --output=avail /var/lib | awk 'NR == 2 { print $1 }' | each free_mb
  each machine_id </etc/machine-id
  each product_uuid </sys/class/dmi/id/product_uuid
  ip -o -4 address show scope global | awk '{ sub(/\/.*/, "", $4); print $4, $2 }' | while read -r address device; do
    echo "interfaces=$address $(<"/sys/class/net/$device/address")"
  done
  ip -o -4 address show scope global | awk '{ print $4 }' | each subnets
  each owner </var/lib/slipway/owner
  cluster_trace | each cluster_trace
  find /etc/cni/net.d/ -maxdepth 1 ! -type d -regex '.*\.\(conf\|conflist\|json\)' -printf '%f\n' | sort | each cni_configs
  awk 'NR > 1 { print $1 }' /proc/swaps | each swaps
  if [[ -e /sys/fs/cgroup/cgroup.controllers ]]; then
    echo cgroup_v2=true
    xargs -n 1 </sys/fs/cgroup/cgroup.controllers
  else
    awk '$4 == 1 { print $1 }' /proc/cgroups
  fi | sed '/=/!s/^/controllers=/'
  ss -Hlntup | awk '{ split($7, program, "\""); print $1, $5, program[2] }' | each listeners

  # The file that kubeadm has the kubelet hand to pods.
  resolv_conf=/etc/resolv.conf
  systemctl is-active --quiet systemd-resolved && resolv_conf=/run/systemd/resolve/resolv.conf
  awk '$1 == "nameserver" { print $2 }' "$resolv_conf" | each resolvers
  if [[ $try_resolver == True ]]; then
    mapfile -t sources < <(package_sites)
    # Its sources may still name the mirrors that the stack had before.
    [[ $(cat /etc/slipway/egress/mirrors) == @(|"$(part mirror)") ]] || sources=()
    [[ ${urls[*]} != none ]] || sources=() urls=()
    tried_twice "${sources[@]}" | explained | each package_sites &
    tried_twice "${urls[@]//ARCHITECTURE/$(dpkg --print-architecture)}" | explained | each download_sites &
    read -ra domains < <(awk '$1 == "search" || $1 == "domain" { $1 = ""; last = $0 } END { print last }' "$resolv_conf")
    for domain in "${domains[@]%.}"; do
      [[ -z $domain ]] || wildcard_on "$domain" | each wildcards &
    done
    wait
  fi
} 2>/dev/null
date +%s | each time
