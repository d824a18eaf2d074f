#!/bin/sh
# Builds the book with its editor, and fails on a broken include, link or anchor, a stale page, a
# claim that the figures do not bear out, a lint in a script, or a failing test in a browser.
# Needs Rust and Node 20; as root on Debian it installs the browsers and LLVM if they are missing.
set -eu
cd "$(dirname "$0")/.."

has() {
  for name; do command -v "$name" >/dev/null && return; done
  return 1
}

missing=
has "${CHROMIUM:-chromium}" chromium-browser google-chrome || missing="$missing chromium"
has "${FIREFOX:-firefox}" firefox-esr || missing="$missing firefox-esr"
has clang || missing="$missing clang"
has llvm-ar || missing="$missing llvm"
if [ -n "$missing" ]; then
  if [ "$(id -u)" != 0 ] || ! has apt-get; then
    echo "error: install$missing; CHROMIUM and FIREFOX can name a browser's path" >&2
    exit 2
  fi
  apt-get update -qq
  # shellcheck disable=SC2086 # It is a list of words.
  DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends $missing
fi

npm --prefix book/editor ci --no-audit --no-fund
npm --prefix book/editor run lint
node book/figures/stills.mjs --check

# These are the programs of `cargo test --workspace`, so after that nothing is built again.
cargo build --workspace --locked --bins --tests
target/debug/book write --check
# ENGINE_RUST is the folder of another cargo, for a machine where rustup can fetch no target.
engine_path="${ENGINE_RUST:+$ENGINE_RUST:}$PATH"
PATH=$engine_path target/debug/book build --editor yes
# That has built the engine, so this only says where it is.
BOOK_ENGINE=$(PATH=$engine_path node book/editor/engine/build.mjs)
export BOOK_ENGINE

# The engine, its compiler, and their agreement with the command line.
npm --prefix book/editor run test:engine
cargo test --workspace --locked --test hosted -- --ignored
target/debug/parity "$BOOK_ENGINE"

# The pages.
node --test --test-reporter=spec book/browser/*.test.js
npm --prefix book/editor run test:samples
for browser in chromium firefox; do
  BOOK_BROWSER=$browser npm --prefix book/editor run test:pages
done
