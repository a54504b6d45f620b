#!/usr/bin/env bash
# Lints both editor plugins, builds the VSIX, and tests them in real Neovim and real VS Code.
#
#   scripts/test-editors.sh BINARY [lint|neovim|vscode]...
#
# install-editors.sh, which this calls, says what it needs.
# ONLY=answer runs just the editors' test files of that name. The last line counts the checks and tests.
set -euo pipefail

if [[ ! -f ${1:-} || ! -x $1 ]]; then
  echo "usage: $0 BINARY [lint|neovim|vscode]..." >&2
  exit 2
fi
repository=$(cd "$(dirname "$0")/.." && pwd)
tools=${TORCHMEDIC_TOOLS:-$HOME/.cache/torchmedic-tools}
parts=("${@:2}")
((${#parts[@]})) || parts=(lint neovim vscode)

SCRATCH=$(mktemp -d)
export SCRATCH TORCHMEDIC=$SCRATCH/torchmedic FAILURES=$tools/failures
results=$SCRATCH/results

# Terminals and debuggers leave their parent's process group, but all of them inherit the scratch HOME.
clean_up() {
  { grep -lsaF "HOME=$SCRATCH/" /proc/[0-9]*/environ || true; } | cut -d/ -f3 | xargs -r kill -KILL 2>/dev/null || true
  rm -rf "$SCRATCH" || true
}
trap clean_up EXIT
trap 'exit 130' INT TERM

# A copy, so that a build running meanwhile cannot change it. Debug symbols only slow the VSIX down.
cp "$1" "$TORCHMEDIC"
strip "$TORCHMEDIC" 2>/dev/null || true
rm -rf "$FAILURES"
mkdir -p "$FAILURES"

# check NAME COMMAND...: one result.
check() {
  if "${@:2}"; then echo "ok - $1"; else echo "not ok - $1"; fi | tee -a "$results"
}

# suite NAME COMMAND...: a command that prints its own results. Dying early is one more failure.
suite() {
  local status=0
  timeout --kill-after=10 1800 "${@:2}" </dev/null | tee "$SCRATCH/output" || status=$?
  grep -aE '^(not )?ok ' "$SCRATCH/output" >>"$results" || status=1
  if ((status != 0)) && ! grep -qa '^not ok ' "$SCRATCH/output"; then check "$1 ran to its end" false; fi
}

lint() {
  check "tsc and ESLint" npm --prefix editors/vscode run --silent check
  check "tsc on the tests" editors/vscode/node_modules/.bin/tsc --project tests/editors
  check luacheck luacheck --quiet --no-color --config editors/neovim/.luacheckrc editors/neovim plugin tests/editors/neovim
}

neovim() {
  for version in 0.11 0.12; do
    for file in "$repository"/tests/editors/neovim/${ONLY:-*}_test.lua; do
      local home=$SCRATCH/neovim-$version-${file##*/}
      mkdir -p "$home/project"
      suite "Neovim $version" env -i -C "$home/project" HOME="$home" LANG=C.UTF-8 SHELL=/bin/bash \
        PATH="$tools/python/bin:/usr/bin:/bin" TORCHMEDIC="$TORCHMEDIC" ${PATIENCE_SECONDS:+PATIENCE_SECONDS=$PATIENCE_SECONDS} \
        "$tools/neovim-$version/bin/nvim" --clean --headless -n --cmd "set runtimepath^=$repository" \
        -c "autocmd VimEnter * ++nested luafile $file" -c "autocmd VimEnter * cquit"
    done
  done
}

vscode() {
  local target
  target=linux-$(node --print process.arch)
  check "the VSIX builds" npm --prefix editors/vscode run --silent package -- \
    --target "$target" --binary "$TORCHMEDIC" --out "$SCRATCH/torchmedic.vsix"
  mkdir -p "$SCRATCH/browser"
  # code-server's own Node is new enough to run TypeScript.
  for file in tests/editors/vscode/${ONLY:-*}.test.ts; do
    suite "VS Code" env HOME="$SCRATCH/browser" TMPDIR="$SCRATCH/browser" PATH="$tools/python/bin:/usr/bin:/bin" \
      VSIX="$SCRATCH/torchmedic.vsix" CHROMIUM="$(command -v chromium)" \
      CODE_SERVER="$tools/code-server/share/code-server/out/node/entry.js" \
      "$tools/code-server/bin/node" --test-reporter=tap "$file"
  done
}

cd "$repository"
scripts/install-editors.sh "${parts[@]}"
for part in "${parts[@]}"; do "$part"; done

failed=$(grep -c '^not ok' "$results" || true)
if compgen -G "$FAILURES/*" >/dev/null; then echo "Screenshots of the failures are in $FAILURES"; fi
echo "editors: $(grep -c '^ok' "$results" || true) passed, $failed failed"
((failed == 0))
