#!/bin/bash
# Gives the boot host its server, iPXE, and the newest installer: an older one's kernel fits no drivers in the archive.
# Stdin: a digest of this script, which makes an edit run it again, then the names of the machines that it may install.
set -euo pipefail
umask 022
source lib/fail.sh
source lib/way-out.sh
source lib/ledger.sh
source lib/packages.sh
source lib/one-at-a-time.sh

read -r _
home=/var/lib/slipway/boot
installer=debian-installer-13-netboot-amd64

# take PACKAGE FOLDER PATH...: it is unpacked and not installed, since ipxe would add itself to this host's boot menu.
take() {
  local package=$1 into=$home/$2 version path said
  version=$(apt-cache policy "$package" | awk '$1 == "Candidate:" && $2 != "(none)" { print $2 }')
  [[ -n $version ]] ||
    fail "apt on $HOSTNAME has no package $package." "The boot host must run Debian 13, with Debian's main archive among its sources."
  [[ $version != "$(cat "$home/$package.version" 2>/dev/null)" ]] || return 0
  echo "Downloading $package"
  rm -rf "$home/download" && mkdir "$home/download" && cd "$home/download"
  said=$(apt_get download "$package" 2>&1) || apt_failed "$said"
  dpkg-deb --fsys-tarfile ./*.deb | tar --extract "${@:3}"
  for path in "${@:3}"; do mv "$path" "$into/"; done
  cd / && rm -rf "$home/download"
  echo "$version" >"$home/$package.version"
}

one_at_a_time boot
install_packages python3
if ! getent passwd slipway-boot >/dev/null; then
  note users slipway-boot
  useradd --system --no-user-group --home-dir /nonexistent --shell /usr/sbin/nologin slipway-boot
fi
mkdir -p "$home"/{installer,orders,tftp}
install -d -m 0700 -o slipway-boot "$home/reports"
# dnsmasq's log names a file's path and not who asked for it.
while read -r name; do ln -sfn . "$home/tftp/$name"; done

mapfile -t sites < <(package_sites)
require_way_out "${sites[@]}"
said=$(apt_get update 2>&1) || apt_failed "$said"
take ipxe tftp ./usr/lib/ipxe/{undionly.kpxe,snponly.efi}
take "$installer" installer ./usr/lib/debian-installer/images/13/amd64/text/debian-installer/amd64/{linux,initrd.gz}

cat >"$home/server.py" <<'PYTHON'
source boot_server.py
PYTHON
echo "The installer is ready on $HOSTNAME"
