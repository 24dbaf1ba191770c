#!/bin/sh
# A host's disk ends with its power, so there is nothing to gain by waiting for it. Members share a few cores, so
# they beat a fifth as often as usual, and take longer to replace a lost leader.
exec /opt/etcd --unsafe-no-fsync --heartbeat-interval=500 --election-timeout=2500 "$@"
