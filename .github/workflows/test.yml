name: Test
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read
jobs:
  test:
    runs-on: ubuntu-24.04
    # Ubuntu's chromium is a snap.
    container:
      image: rust:1.95-bookworm
      options: --init
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v5
      - run: apt-get update && apt-get install --yes python3-venv && rustup component add clippy rustfmt
      - uses: Swatinem/rust-cache@v2
      - uses: actions/cache@v4
        with:
          path: ~/.cache/anchorwatch-tools
          key: tools-${{ hashFiles('scripts/setup') }}
      - run: .ci/run
