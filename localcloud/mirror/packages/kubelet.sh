#!/bin/sh
[ ! -e /.localcloud/virtual.sh ] || exec @PROGRAMS@/kubelet "$@" # A virtual machine has a kernel of its own.
# The kubelet tunes the kernel, which is the real machine's, so it runs only where it cannot.
findmnt --options ro --mountpoint /proc/sys >/dev/null || {
    echo "kubelet: /proc/sys is writable, so this is not a sound localcloud host." >&2
    exit 1
}
[ "$*" != --version ] || exec @PROGRAMS@/kubelet --version
# The last --config-dir wins, so the caller's drop-ins are laid under the sandbox's.
rm -rf /run/kubelet-drop-ins && mkdir /run/kubelet-drop-ins
for argument; do
    case $argument in --config-dir=*) cp -rT "${argument#*=}" /run/kubelet-drop-ins || exit 1 ;; esac
done
cp /usr/lib/kubelet/sandbox.conf /run/kubelet-drop-ins/zz-sandbox.conf
exec @PROGRAMS@/kubelet "$@" --config-dir=/run/kubelet-drop-ins
