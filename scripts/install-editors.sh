#!/usr/bin/env bash
# Installs what the editors' tests need, unless it is there already.
#
#   scripts/install-editors.sh [lint|neovim|vscode]...
#
# Needs micromamba, npm, and either Chromium and luacheck or the right to install Debian's.
# Everything else goes under $TORCHMEDIC_TOOLS.
set -euo pipefail
cd "$(dirname "$0")/.."
tools=${TORCHMEDIC_TOOLS:-$HOME/.cache/torchmedic-tools}
parts=("$@")
((${#parts[@]})) || parts=(lint neovim vscode)

# conda NAME PACKAGE...: an environment under $tools, made again only when its packages change.
conda() {
  local folder=$tools/$1
  shift
  [[ $(cat "$folder/.installed" 2>/dev/null) == "$*" ]] && return
  rm -rf "$folder"
  micromamba create --quiet --yes --prefix "$folder" --channel conda-forge "$@"
  echo "$*" >"$folder/.installed"
}

# debian PROGRAM PACKAGE...
debian() {
  command -v "$1" >/dev/null && return
  shift
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get -o DPkg::Lock::Timeout=300 install -qq --no-install-recommends "$@" >/dev/null
}

node_modules() {
  cmp -s "$1/package-lock.json" "$1/node_modules/.installed" && return
  npm --prefix "$1" ci --prefer-offline --no-audit --no-fund --ignore-scripts --loglevel=error
  cp "$1/package-lock.json" "$1/node_modules/.installed"
}

for part in "${parts[@]}"; do
  case $part in
    lint)
      debian luacheck lua-check
      node_modules editors/vscode
      node_modules tests/editors
      ;;
    neovim)
      conda python python=3.12 ipython=9 debugpy=1
      conda neovim-0.11 nvim=0.11
      conda neovim-0.12 nvim=0.12
      ;;
    vscode)
      debian chromium chromium fonts-dejavu-core
      conda python python=3.12 ipython=9 debugpy=1
      conda code-server code-server=4.114
      node_modules editors/vscode
      node_modules tests/editors
      ;;
    *) echo "no part named $part" >&2 && exit 2 ;;
  esac
done
