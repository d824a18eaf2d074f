name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-latest
    # `.ci/run` installs what it needs as root on Debian.
    container: rust:1.95-bookworm
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - name: Add pip, rustfmt and clippy
        run: |
          apt-get update -qq
          apt-get install -qq -y python3-pip python3-venv
          rustup component add rustfmt clippy
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: .ci/run

  # `.ci/run` needs Debian. These run the README's tests, and the course from its wheel.
  other-systems:
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: cargo test --workspace --locked
      - run: course/check-wheel.sh
