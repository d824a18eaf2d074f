#!/bin/sh
# Builds the book and fails on a broken include, link or anchor, a stale page, a claim that the
# figures do not bear out, or a failing test in `browser/`. Needs Rust and Node 20; as root on
# Debian it installs Chromium if there is none.
set -eu
cd "$(dirname "$0")/.."

has_chromium() {
  [ -n "${CHROMIUM:-}" ] || command -v chromium || command -v chromium-browser || command -v google-chrome
}

if ! has_chromium >/dev/null; then
  if [ "$(id -u)" != 0 ] || ! command -v apt-get >/dev/null; then
    echo "error: the browser tests need Chromium; install it, or set CHROMIUM to its path" >&2
    exit 2
  fi
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends chromium
fi

node book/figures/stills.mjs --check
# These are the programs of `cargo test --workspace`, so after that nothing is built again.
cargo build --workspace --locked --bins --tests
target/debug/book write --check
target/debug/book build

cd book/browser
npm ci --no-audit --no-fund
node --test --test-reporter=spec ./*.test.js
