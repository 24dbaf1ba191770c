#!/bin/bash
# Runs kubectl. Stdin: its arguments, one a line, then an empty line and kubectl's own input.
set -euo pipefail
source lib/admin.sh

arguments=()
while IFS= read -r argument && [[ -n $argument ]]; do
  arguments+=("$argument")
done
exec kubectl --request-timeout=30s "${arguments[@]}"
