#!/bin/bash
# Prints the keys that open this login, but for Slipway's own.
set -euo pipefail

grep -avE '^[[:space:]]*#| slipway(-backup)?$' ~/.ssh/authorized_keys || true
