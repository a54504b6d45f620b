#!/usr/bin/env bash
# Builds real environments, breaks each in one way, and checks that `doctor` names that fault and no other.
# Where PyPI is enough, it then runs the command that `doctor` gave and checks that the fault is gone.
#
#   scripts/break-environments.sh BINARY FOLDER
#
# Needs uv, micromamba, Python 3.11 and about 15 GB. The GPUs are stand-ins: a script called nvidia-smi.
set -euo pipefail
torchmedic=$(realpath "$1")
mkdir -p "$2" && cd "$2"
mkdir -p machine && export PATH="$PWD/machine:$PATH" CUDA_HOME="$PWD/no-toolkit"
unset VIRTUAL_ENV CONDA_PREFIX PYTHONPATH
new=(torch==2.16.0 torchvision==0.29.2 torchaudio==2.11.1 numpy)
old=(torch==2.2.2 torchvision==0.17.2 torchaudio==2.2.2 'numpy<2')
failures=0

gpu() { printf '#!/bin/sh\necho "%s"\n' "$1" > machine/nvidia-smi && chmod +x machine/nvidia-smi; }
add() { uv pip install --quiet --python "$1/bin/python" "${@:2}"; }
venv() { uv venv --quiet --clear --python 3.11 "$1" && add "$@"; }
report() { "$torchmedic" doctor --format json "$1" || true; }

expect() {
  local found
  found=$(report "$1" | python3 -c 'import json, sys; print(*(f["card"] for f in json.load(sys.stdin)["findings"]))')
  if [ "$found" = "$2" ]; then echo "ok    $1: ${2:-sound}"; else echo "WRONG $1: '$found', not '$2'" && failures=$((failures + 1)); fi
}

# The Python code must fail before the repair and run after it.
repair() {
  if "$1/bin/python" -c "$2" 2> /dev/null; then echo "WRONG $1 was not broken" && failures=$((failures + 1)); fi
  report "$1" | python3 -c 'import json, sys; print(json.load(sys.stdin)["findings"][0]["advice"].split("```")[1][3:])' |
    bash -ex > /dev/null
  "$1/bin/python" -c "$2"
  expect "$1" ""
}

t4='Tesla T4, 580.65.06, 15360, 7.5'
venv new "${new[@]}"
venv old "${old[@]}"
rm -rf conda
micromamba create --quiet --yes --prefix "$PWD/conda" --channel conda-forge python=3.11 pytorch-cpu=2.12

rm -f machine/nvidia-smi
expect conda ""
gpu "$t4"
expect new ""
expect old ""
expect conda cpu-build-beside-gpu
gpu 'NVIDIA A100-SXM4-40GB, 550.54.15, 40960, 8.0'
expect new build-needs-newer-driver
gpu 'Tesla V100-SXM2-32GB, 580.65.06, 32768, 7.0'
expect new build-lacks-gpu-kernels
gpu 'NVIDIA GeForce RTX 5090, 580.65.06, 32607, 12.0'
expect old build-lacks-gpu-kernels
gpu "$t4"

venv numpy "${old[@]}" && add numpy --upgrade numpy
expect numpy numpy-too-new-for-torch
repair numpy 'import torch; torch.ones(1).numpy()'

venv vision "${new[@]}" && add vision --no-deps torchvision==0.17.2
expect vision companion-for-another-torch
repair vision 'import torchvision'

venv audio "${old[@]}" && add audio --no-deps torchaudio==2.11.0
expect audio companion-for-another-torch
repair audio 'import torchaudio'

venv cudnn "${old[@]}" && uv pip uninstall --quiet --python cudnn/bin/python nvidia-cudnn-cu12
expect cudnn requirements-conflict
repair cudnn 'import torch'

python3 -m venv --clear pip
pip/bin/pip install --quiet --no-compile transformers==4.44.2
pip/bin/pip install --quiet --no-compile --no-deps tokenizers==0.21.0
expect pip requirements-conflict
repair pip 'import transformers'

venv xformers "${old[@]}" && add xformers --no-deps xformers==0.0.28.post3
expect xformers requirements-conflict

venv toolkit nvidia-cuda-nvcc
CUDA_HOME=$PWD/toolkit/lib/python3.11/site-packages/nvidia/cu13 expect old nvcc-for-another-cuda
CUDA_HOME=$PWD/toolkit/lib/python3.11/site-packages/nvidia/cu13 expect new ""

add conda --target home/.local/lib/python3.11/site-packages torch==2.16.0
HOME=$PWD/home expect conda two-torches
# uv cannot remove the links in conda's torch.
conda/bin/python -m pip uninstall --quiet --yes torch
add conda torch==2.16.0
expect conda two-torches

exit $((failures > 0))
