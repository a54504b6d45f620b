#!/usr/bin/env bash
# Builds the wheel, installs it into a new environment, and uses it outside the checkout.
# Needs maturin.
set -euo pipefail
cd "$(dirname "$0")/.."
scratch="$(mktemp -d)"
trap 'rm -rf "$scratch"' EXIT

maturin build --quiet --release --locked --out "$scratch/wheels"
cp corpus/samples/ddp-failure.log "$scratch/train.log"
pytorch="$(scripts/install-pytorch.sh)"
cd "$scratch"
python3 -m venv environment
environment/bin/pip install --quiet --disable-pip-version-check --no-index wheels/*.whl

export TORCHMEDIC_HOME="$scratch/data"
status=0
environment/bin/torchmedic scan train.log >explanation || status=$?
head -n 3 explanation
[ "$status" = 1 ]
grep --quiet --fixed-strings 'nn.Linear(15376, 10)' explanation

environment/bin/torchmedic doctor --format json "$pytorch" >examination
grep --quiet --fixed-strings '"findings":[]' examination

printf 'import torch\ntorch.nn.Sequential(torch.nn.Linear(4, 2))(torch.ones(1, 3))\n' >crash.py
environment/bin/torchmedic run --inspect -- "$pytorch/bin/python" crash.py >inspected 2>&1 || true
grep --fixed-strings 'torchmedic inspect: RuntimeError' inspected
