# Needs "GitHub Actions" as the source under Settings, Pages.
name: Publish the book

on:
  push:
    branches: [main]
  workflow_dispatch:

permissions:
  contents: read

concurrency: pages

jobs:
  build:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - name: Add what the editor's engine is compiled with
        run: sudo apt-get update -qq && sudo apt-get install -qq -y clang llvm
      # The site has the editor, with the licences of its parts in editor/licences.txt.
      - run: cargo run --locked -p book -- build --editor yes
      - uses: actions/upload-pages-artifact@v3
        with:
          path: book/book

  publish:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deployment.outputs.page_url }}
    steps:
      - id: deployment
        uses: actions/deploy-pages@v4
