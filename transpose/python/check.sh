#!/usr/bin/env bash
# Lints the binding, builds the wheel, and tests it from a fresh environment as far as that goes
# with no GPU.
set -euo pipefail

package=$(cd "$(dirname "$0")" && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
python3 -m venv "$scratch/python"
export PATH=$scratch/python/bin:$PATH
pip install --quiet 'maturin>=1.9.4,<2' mypy==2.5.0 numpy pytest

cd "$package"
cargo fmt --check
cargo clippy --locked -- -D warnings
mypy --cache-dir "$scratch/mypy" cuda_transpose host_cost.py
maturin build --locked --out "$scratch/wheels"
pip install --quiet "$scratch"/wheels/*.whl

# From another folder, so that the tests import the wheel and not the sources.
cd "$scratch"
pytest --quiet -p no:cacheprovider -m 'not gpu and not torch' "$package/tests"
