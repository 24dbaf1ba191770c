#!/bin/sh
# Runs etcd 3.5 with the flags that kubeadm gives to 3.6.
for flag; do
    shift
    case $flag in
    --feature-gates=InitialCorruptCheck=*) flag=--experimental-initial-corrupt-check=${flag##*=} ;;
    --watch-progress-notify-interval=*) flag=--experimental-${flag#--} ;;
    esac
    set -- "$@" "$flag"
done
exec /opt/etcd.sh "$@"
