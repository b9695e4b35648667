# Builds the command and a portable wheel for each system. It publishes nothing.
name: Packages

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

env:
  RUSTUP_TOOLCHAIN: "1.95"

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        # The command needs at least the glibc that it was built with, so the Ubuntu is an old one.
        os: [ubuntu-22.04, ubuntu-22.04-arm, windows-latest, macos-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: rustup toolchain install 1.95 --profile minimal
      - run: cargo install --locked --path crates/xlris --root packages --no-track
      - run: packages/bin/xlris reproduce --profile smoke --figure 7
      - uses: PyO3/maturin-action@v1
        with:
          rust-toolchain: "1.95"
          manylinux: "2_28"
          args: --release --locked --manifest-path crates/xlris-python/Cargo.toml --out wheels
      - run: pip install wheels/*.whl && python -c "import xlris"
      - uses: actions/upload-artifact@v4
        with:
          name: xlris-${{ runner.os }}-${{ runner.arch }}
          path: |
            packages/bin
            wheels
            LICENSE-*
