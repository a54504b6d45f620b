# Runs .ci/run on each pull request. The labelled logs are not public, so their steps are left out.
name: Pull request

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - name: Install micromamba and Python
        run: |
          "$CONDA/bin/conda" create --yes --quiet --prefix "$RUNNER_TEMP/tools" --override-channels --channel conda-forge micromamba python=3.11
          echo "$RUNNER_TEMP/tools/bin" >> "$GITHUB_PATH"
      # The editor tests would install these themselves, but only as root.
      - run: sudo apt-get update && sudo apt-get install --yes lua-check acl
      - run: rustup update stable
      - run: .ci/run
