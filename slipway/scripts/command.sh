#!/bin/bash
# Runs a command for a project's own probe. Stdin: its words, each ended by a NUL.
set -euo pipefail
# shellcheck disable=SC1091
[[ ! -r /var/lib/slipway/admin/env ]] || . /var/lib/slipway/admin/env

mapfile -t -d '' words
exec -- "${words[@]}" </dev/null
