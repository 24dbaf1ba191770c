#!/bin/bash
# Gives a host the stack's proxy, authorities and mirrors, or takes them off it. Stdin: see slipway/egress/hosts.py.
set -euo pipefail
umask 022
source lib/fail.sh
source lib/way-out.sh
source lib/ledger.sh
source lib/give-back.sh
source lib/packages.sh
source lib/egress-input.sh
source lib/egress-files.sh
source lib/containerd.sh

input=$(cat)
store=/etc/ssl/certs/ca-certificates.crt
kubernetes_list=/etc/apt/sources.list.d/slipway-kubernetes.list

# So that a wrong edit leaves a live host as it was.
try_first() (
  try_out_in "$(mktemp -d)"
  trap 'rm -rf "$egress"' EXIT
  for url in $(part try); do
    require_way_out "$url"
  done
  for url in $(part uninspected); do
    require_uninspected "$url"
  done
)

require_uninspected() {
  local status=0
  find /usr/{,local/}share/ca-certificates -name '*.crt' ! -name 'slipway-*' -exec cat {} + >"$egress/public"
  via_proxy curl --silent --max-time 15 --output /dev/null --cacert "$egress/public" --capath "$egress" "$1" || status=$?
  ((status != 60)) ||
    fail "The proxy inspects traffic to $(site_of "$1"), which nodes call before they can trust its authority." \
      "Have the proxy pass the cloud's APIs uninspected, or give the network endpoints for them and list those in proxy.noProxy."
}

# Only root and the stack's user may read a login.
mode_for() { if [[ $1 == *://*@* ]]; then echo 0600; else echo 0644; fi; }

# A machine that comes or goes must not restart containerd on all the others, which would end every `kubectl exec`.
but_machines() { tr '=,' '\n' | grep -vxFf <(part machine && cat "$egress/machines" 2>/dev/null) || true; }

write_settings() {
  local variables name
  variables=$(part env)
  # Python's libraries bring authorities of their own.
  [[ -z $(part ca) ]] ||
    variables+=$(printf "\n%s=$store" AWS_CA_BUNDLE OCI_CLI_CERT_BUNDLE PIP_CERT REQUESTS_CA_BUNDLE)
  variables=${variables#$'\n'}
  [[ $(part env | but_machines) == "$(grep -si '^[a-z]*_proxy=' "$egress/env" | but_machines)" ]] || touch "$stale_runtime"
  claim /etc/slipway
  rm -rf "$egress/registries"
  mkdir -p "$egress"/{certificates,registries} # Pods have the first one mounted.
  install -m "$(mode_for "$variables")" -o "${SUDO_UID:-0}" /dev/null "$egress/env.new"
  [[ -z $variables ]] || echo "$variables" >"$egress/env.new"
  mv "$egress/env"{.new,}
  part mirror >"$egress/mirrors"
  part machine >"$egress/machines"
  part ca >"$egress/certificates/slipway.crt"
  for name in $(part hosts | cut -d ' ' -f 1 | uniq); do
    part "hosts $name" >"$egress/registries/$name"
  done
}

# A file each, or OpenSSL would find only the first.
trust_authorities() {
  local number
  for number in $(seq "$(part ca | grep -c 'BEGIN CERTIFICATE')"); do
    keep authorities 0644 "/usr/local/share/ca-certificates/slipway-$number.crt" \
      "$(part ca | awk -v n="$number" '/BEGIN CERTIFICATE/ { ++at } at == n')"
  done
  prune authorities
  refresh_trust_store
}

mirror_sources() {
  local file line word words text minor
  prune sources
  for file in /etc/apt/{sources.list,sources.list.d/*.{list,sources},mirrors/*}; do
    [[ -f $file && $file != "$kubernetes_list" ]] || continue
    text=$(while IFS= read -r line || [[ -n $line ]]; do
      read -ra words <<<"${line%%#*}"
      for word in "${words[@]}"; do
        [[ $word != http?(s)://* ]] || line=${line/"$word"/"$(mirrored packages "$word")"}
      done
      printf '%s\n' "$line"
    done <"$file")
    [[ $text == "$(<"$file")" ]] || keep sources "$(stat --dereference --format %a "$file")" "$file" "$text"
  done
  if [[ -s $kubernetes_list ]] && read -r _ word line _ <"$kubernetes_list" && [[ $line =~ /(v1\.[0-9]+)/deb/$ ]]; then
    minor=${BASH_REMATCH[1]}
    put 0644 "$kubernetes_list" <<<"deb $word $(mirrored packages "https://pkgs.k8s.io/core:/stable:/$minor/deb/") /"
  fi
}

# apt takes exceptions only by a site's whole name.
apt_settings() {
  local proxy url site
  proxy=$(proxy_setting HTTP_PROXY)
  if [[ -n $proxy ]]; then
    printf 'Acquire::%s::Proxy "%s";\n' http "$proxy" https "$proxy"
    for url in $(package_sites) "$(mirrored packages https://pkgs.k8s.io/core:/stable:)"; do
      site=$(site_of "$url")
      is_proxied "$url" || printf 'Acquire::%s::Proxy::%s "DIRECT";\n' http "${site%:*}" https "${site%:*}"
    done
  fi
  [[ -z $(part ca) ]] || is_installed ca-certificates || echo "Acquire::https::CaInfo \"$egress/certificates/slipway.crt\";"
}

configure_apt() {
  local settings
  settings=$(apt_settings)
  keep apt "$(mode_for "$settings")" /etc/apt/apt.conf.d/99slipway "$settings"
  prune apt
}

# kubectl starts it for each token, with nobody's environment.
wrap_oci_cli() {
  [[ -e /var/lib/slipway/setup-data ]] && grep -q '^oci-cli==' /var/lib/slipway/setup-data || return 0
  printf '#!/bin/bash\negress=%s\n%s\nuse_proxy\nexec /opt/oci-cli/bin/oci "$@"\n' "$egress" "$(declare -f use_proxy)" |
    put 0755 /usr/local/bin/oci
}

# cloud-init writes apt's sources after sshd has started.
[[ ! -e /var/lib/slipway/held ]] || cloud-init status --wait >/dev/null || true
try_first
if [[ -n $input ]]; then
  write_settings
  wrap_oci_cli
else
  ! grep -qs '^HTTP_PROXY=' "$egress/env" || touch "$stale_runtime"
  rm -rf "$egress"
fi
trust_authorities
keep backups 0644 /etc/systemd/system/slipway-backup.service.d/egress.conf "${input:+$(environment_of_unit)}"
prune backups
systemctl daemon-reload
mirror_sources
configure_apt
if [[ -n $(part ca) ]] && ! is_installed ca-certificates; then
  install_packages ca-certificates
  kept=()
  configure_apt
fi
if [[ -e $ledger/node ]] && command -v containerd >/dev/null; then
  fit_containerd_egress
  restart_stale_containerd
fi
echo "The proxy, authorities and mirrors of $HOSTNAME are as the stack says"
