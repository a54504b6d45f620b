#!/usr/bin/env bash
# Installs PyTorch and its libraries, and runs the cards' reproductions on the CPU.
#     scripts/reproduce.sh BINARY [--show] [--edited] [CARD_ID...]
set -euo pipefail
scripts="$(dirname "$0")"
environment="$("$scripts/install-pytorch.sh")"
exec "$environment/bin/python" "$scripts/reproduce.py" "$@"
