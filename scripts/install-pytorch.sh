#!/usr/bin/env bash
# Installs the pinned PyTorch and the libraries around it, unless they are there already, and prints the
# environment's folder. PyPI's PyTorch is the CUDA build that most users have; it runs without a GPU.
#     python="$(scripts/install-pytorch.sh)/bin/python"
# To move to newer releases, in corpus/reproductions:
#     uv pip compile --upgrade --no-annotate --no-header requirements.in --output-file requirements.txt
set -euo pipefail
environment="${TORCHMEDIC_TOOLS:-$HOME/.cache/torchmedic-tools}/pytorch"
requirements="$(dirname "$0")/../corpus/reproductions/requirements.txt"

if ! cmp --silent "$requirements" "$environment/installed"; then
  python3 -m venv "$environment"
  "$environment/bin/pip" install --quiet --disable-pip-version-check uv==0.13.15 >&2
  "$environment/bin/uv" pip install --quiet --no-cache --python "$environment/bin/python" --requirement "$requirements"
  cp "$requirements" "$environment/installed"
fi
echo "$environment"
