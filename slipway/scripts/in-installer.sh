#!/bin/sh
# Runs inside Debian's installer, at its hooks. It has BusyBox and no bash.
# shellcheck disable=SC2154
set -eu
# shellcheck source=/dev/null
. /tmp/slipway-settings

# report KIND FILE
report() { wget --quiet --tries=3 --timeout=20 --output-document=- --post-file="$2" "$server/report/$attempt/$1"; }

tell() {
  echo "$2" >/tmp/slipway-report
  until [ "$(report "$1" /tmp/slipway-report)" = noted ]; do sleep 5; done
}

# It never returns: after a failed hook the installer would offer to go on.
refuse() {
  tell refusal "$*"
  while :; do sleep 3600; done
}

# The questions come last, since one that waits for an answer is how the installer fails.
watch() {
  tail -n 200 -f /var/log/syslog | awk '!/ debconf: / { print; fflush() }' >/tmp/slipway-plain &
  while :; do
    { tail -n 60 /tmp/slipway-plain && tail -n 40 /var/log/syslog | grep ' debconf: '; } | cut -c 1-400 >/tmp/slipway-log
    [ "$(report log /tmp/slipway-log)" != restart ] || reboot
    sleep 10
  done
}

start() {
  sh "$0" watch </dev/null >/dev/null 2>&1 3>&- 4>&- 5>&- 6>&- 7>&- 8>&- 9>&- &
  # After the installer's own last packages, such as microcode, and before it unmounts the disk.
  printf '#!/bin/sh\nexec sh %s finish\n' "$0" >/usr/lib/finish-install.d/93slipway
  chmod +x /usr/lib/finish-install.d/93slipway
  # A clock that is behind would make the archive's signature look invalid.
  now=$(wget --server-response --output-document=/dev/null "$server/settings" 2>&1 | sed -n 's/^ *Date: //p')
  date -u -D '%a, %d %b %Y %H:%M:%S GMT' -s "$now" && hwclock --systohc --utc || true
  if [ -n "$site" ] && LC_ALL=C wget --spider --tries=1 --timeout=5 --dns-timeout=30 "http://$site/" 2>&1 | grep -q 'unable to resolve'; then
    refuse resolver "$site"
  fi
}

# The installer's own list leaves out a disk that LVM uses whole.
disks() {
  for path in /sys/block/*; do
    case ${path##*/} in
      sr* | fd* | nvme*c*n*) ;;
      *) [ ! -e "$path/device" ] || echo "/dev/${path##*/}" ;;
    esac
  done
}

sectors() { cat "/sys/class/block/${1##*/}/size"; }

partitions() {
  for path in "/sys/class/block/${1##*/}/${1##*/}"*; do
    [ ! -e "$path" ] || echo "/dev/${path##*/}"
  done
}

describe_disks() {
  for each in $(disks); do
    links=$(udevadm info --query=symlink --root "$each" | tr ' ' '\n' | grep -m 1 by-id || true)
    echo "$each ($(($(sectors "$each") / 1953125)) GB${links:+, $links})"
  done
}

holdings() {
  for each in "$1" $(partitions "$1"); do
    kind=$(blkid -p -o value -s TYPE "$each" || true)
    [ -n "$kind" ] || [ "$each" = "$1" ] || kind='a partition'
    [ -z "$kind" ] || echo "$kind on $each"
  done | grep . || [ "$(head -c 1048576 "$1" | tr -d '\0' | wc -c)" = 0 ] || echo 'data of no known kind'
}

# RAID and GPT keep a copy at the end.
wipe() {
  for each in $(partitions "$1") "$1"; do
    for start in 0 $(($(sectors "$each") - 8192)); do
      [ "$start" -lt 0 ] || dd if=/dev/zero of="$each" bs=512 seek="$start" count=8192 conv=notrunc,fsync || true
    done
  done
  until udevadm settle && blockdev --rereadpt "$1"; do sleep 2; done
}

labels() { for each in $(partitions "$1"); do blkid -o value -s LABEL "$each" || true; done; }

require_consent() {
  # Only an install of this very order, cut short, can have left its label.
  ! labels "$device" | grep -qxF "$label" || return 0
  [ "$erase" = yes ] || refuse "in-use $found"
  # With several disks, the kernel may give a name to another one at each boot.
  case $disk in */by-*) return 0 ;; esac
  [ "$(disks | wc -l)" = 1 ] || labels "$device" | grep -q '^slipway-' || refuse "unsure $(describe_disks)"
}

choose_disk() {
  device=$(readlink -f "$disk" || true)
  disks | grep -qxF "$device" || refuse "no-disk $(describe_disks)"
  [ "$(sectors "$device")" -ge $((least_gb * 1953125)) ] || refuse "small-disk $(describe_disks)"
  found=$(holdings "$device")
  [ -z "$found" ] || require_consent
  tell writing "$device"
  [ -z "$found" ] || wipe "$device"
  # The partitioner would start the RAID arrays and volume groups of other disks, and use their EFI partitions.
  rm -f /lib/partman/init.d/??md-devices /lib/partman/init.d/??lvm-devices
  for other in $(disks); do
    [ "$other" = "$device" ] || { partitions "$other" && echo "$other"; } | while read -r node; do rm -f "$node"; done
  done
  debconf-set partman-auto/disk "$device"
  debconf-set partman-auto/method regular
  debconf-set grub-installer/bootdev "$device"
}

add_login() {
  if [ "$user" != root ]; then
    chroot /target useradd --badname --create-home --shell /bin/bash --password '*' -- "$user"
    echo "\"$user\" ALL=(ALL) NOPASSWD:ALL" >/target/etc/sudoers.d/installed-login
    chmod 0440 /target/etc/sudoers.d/installed-login
  fi
  keys=$(chroot /target getent passwd "$user" | cut -d: -f6)/.ssh
  mkdir -p "/target$keys"
  echo "$authorized_keys" >"/target$keys/authorized_keys"
  chroot /target chown -R "$user:" "$keys"
  chmod -R go= "/target$keys"
  printf 'Port %s\nPasswordAuthentication no\n' "$port" >/target/etc/ssh/sshd_config.d/10-installed.conf
}

finish() {
  sed -i "s#$server/#http://deb.debian.org/#" /target/etc/apt/sources.list
  sync
  # The private half never leaves the machine.
  tell host-key "$(cut -d' ' -f1,2 /target/etc/ssh/ssh_host_ed25519_key.pub)"
}

case $1 in
  start) start ;;
  watch) set +e && watch ;;
  disk) choose_disk ;;
  login) add_login ;;
  finish) finish ;;
esac
