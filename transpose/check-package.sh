#!/usr/bin/env bash
# Packages the crate, then builds its example as a project outside the checkout, against the
# package alone: once for the oldest CUDA version that it supports and once for a newer one.
set -euo pipefail

crate=$(cd "$(dirname "$0")" && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export CARGO_TARGET_DIR=$scratch/target

cargo package --manifest-path "$crate/Cargo.toml" --allow-dirty

mkdir -p "$scratch/cuda-transpose" "$scratch/user/src"
tar -xzf "$CARGO_TARGET_DIR"/package/cuda-transpose-*.crate -C "$scratch/cuda-transpose" --strip-components 1
cp "$scratch/cuda-transpose/examples/planes.rs" "$scratch/user/src/main.rs"
cd "$scratch/user"

for version in cuda-11040 cuda-13000; do
  cat > Cargo.toml <<TOML
[package]
name = "user"
edition = "2024"

[dependencies]
cuda-transpose = { path = "../cuda-transpose" }
cudarc = { version = "0.19", default-features = false, features = ["dynamic-loading", "$version"] }
TOML
  cargo build
  chosen=$(cargo tree --edges features --invert cudarc | grep -o 'cuda-[0-9]\{5\}' | sort -u)
  if [[ $chosen != "$version" ]]; then
    echo "error: the project asked for $version, but cudarc got:" "$chosen" >&2
    exit 1
  fi
done
echo "the package builds outside the checkout"
