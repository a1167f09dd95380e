name: CI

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
    name: ${{ matrix.name }}
    runs-on: ubuntu-latest
    # Debian 12 packages LLVM 22.
    container: rust:1.95-bookworm
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        include:
          - name: check
            run: ci/test --backend check
          - name: cranelift
            run: ci/test --backend cranelift
          - name: mlir
            run: ci/test --backend mlir
          - name: every test, and the lint
            run: ci/test && ci/lint
          - name: without LLVM
            run: ci/without-llvm
    steps:
      - uses: actions/checkout@v4
      - run: ci/setup
      - run: ${{ matrix.run }}
