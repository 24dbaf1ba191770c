#!/bin/bash
# Lists what a machine holds, so that a destroy can be compared with the time before the first up.
systemctl is-system-running --wait >/dev/null
dpkg-query --show --showformat 'package ${Package} ${db:Status-Abbrev}\n'
find /etc /home /opt /root /srv /usr/local /var/lib -xdev \
  \( -path /var/lib/apt -o -path /var/lib/dpkg -o -path /var/lib/systemd -o -path /var/lib/sudo -o -path /var/lib/wtmpdb \) \
  -prune -o -print
sha256sum /etc/hosts /etc/resolv.conf /home/*/.ssh/authorized_keys
ss -Hltn | awk '{ print "listens", $4 }'
ip -brief link | awk '{ print "link", $1 }'
