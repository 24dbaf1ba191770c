#!/bin/sh
# A host's first process. It shuts off the kernel settings that the host shares with the real machine, then boots.
set -eu

mount --bind /proc/sys /proc/sys
mount --bind /proc/sys/net /proc/sys/net
mount -o remount,bind,ro /proc/sys

# The kubelet will not start unless it can write these.
mkdir /run/sysctl
for setting in vm/overcommit_memory vm/panic_on_oom kernel/panic kernel/panic_on_oops \
  kernel/keys/root_maxkeys kernel/keys/root_maxbytes; do
  [ -e "/proc/sys/$setting" ] || continue
  copy="/run/sysctl/${setting##*/}"
  cat "/proc/sys/$setting" >"$copy"
  mount --bind "$copy" "/proc/sys/$setting"
done

cat /proc/sys/kernel/random/uuid >/run/sysctl/boot_id && mount --bind /run/sysctl/boot_id /proc/sys/kernel/random/boot_id

# The real machine's swap is not the host's to see or to turn off.
head -n 1 /proc/swaps >/run/sysctl/swaps && mount --bind /run/sysctl/swaps /proc/swaps

# shellcheck source=/dev/null
. /usr/lib/localcloud/faults-at-boot

mount --make-rshared /

# systemd 256 and later boot on cgroup v1 only when forced. In a container its arguments are the kernel's.
[ -e /sys/fs/cgroup/cgroup.controllers ] ||
  set -- systemd.unified_cgroup_hierarchy=0 SYSTEMD_CGROUP_ENABLE_LEGACY_FORCE=1
exec /sbin/init "$@"
