# A tag such as v0.2.0 makes a draft release, with a wheel and an archive for each system.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  # Elsewhere a figure of older code is only marked as such.
  recordings:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - run: .ci/run release

  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-latest, target: x86_64-unknown-linux-gnu }
          - { os: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu }
          - { os: macos-latest, target: aarch64-apple-darwin }
          - { os: macos-15-intel, target: x86_64-apple-darwin }
          - { os: windows-latest, target: x86_64-pc-windows-msvc }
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
      # On Linux this builds in a container with an old C library, so that the program runs on
      # Gradescope and in hosted notebooks.
      - uses: PyO3/maturin-action@v1
        with:
          target: ${{ matrix.target }}
          manylinux: "2_28"
          args: --release --manifest-path course/Cargo.toml --out dist
      - name: Solve an exercise with the wheel
        run: course/check-wheel.sh "$PWD"/dist/*.whl
      - name: Pack the same program as an archive
        env:
          NAME: episodes-${{ matrix.target }}
        run: |
          python -m zipfile -e dist/*.whl unpacked
          mkdir "$NAME" archive
          cp unpacked/*.data/scripts/episodes* LICENSE-* "$NAME"
          chmod +x "$NAME"/episodes*
          if [ "$RUNNER_OS" = Windows ]; then
            python -m zipfile -c "archive/$NAME.zip" "$NAME"
          else
            tar -czf "archive/$NAME.tar.gz" "$NAME"
          fi
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: |
            dist/*
            archive/*

  publish:
    if: github.ref_type == 'tag'
    needs: [build, recordings]
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: gh release create "$GITHUB_REF_NAME" --draft --generate-notes dist/* archive/*
