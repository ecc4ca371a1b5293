# The README's commands, as a newcomer would run them. .ci/run does more, on Debian alone.
name: check

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  check:
    name: ${{ matrix.os }}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 120
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-latest, gradlew: ./gradlew }
          - { os: macos-latest, gradlew: ./gradlew }
          - { os: windows-latest, gradlew: .\gradlew.bat }
    env:
      # A later clippy may have new warnings, which `check` would take for errors.
      RUSTUP_TOOLCHAIN: 1.95.0
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-java@v5
        with:
          distribution: temurin
          java-version: "17"
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - name: Install Rust
        run: rustup toolchain install ${{ env.RUSTUP_TOOLCHAIN }} --no-self-update --profile minimal --component clippy,rustfmt
      - name: Run the example
        run: ${{ matrix.gradlew }} run
      - name: Run the tests and lints
        run: ${{ matrix.gradlew }} check --continue
