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
          - name: wgpu, on lavapipe
            run: ci/test --backend wgpu
            conda: true
          - name: opencl, on PoCL
            run: ci/test --backend opencl
            conda: true
          - name: opencl, on Intel's CPU runtime
            run: LANEWORK_OPENCL=intel ci/test --backend opencl
            conda: true
          - name: cuda, compiled and not run
            run: ci/test --backend cuda
            conda: true
          - name: every test, and the lint
            run: ci/test && ci/lint
            conda: true
          - name: without LLVM or Vulkan
            run: ci/without-llvm --all
          - name: the public API of main is kept
            run: >-
              git config --global safe.directory "$PWD" &&
              git fetch --depth 1 origin main &&
              cargo xtask api --base FETCH_HEAD
    steps:
      - uses: actions/checkout@v4
      - run: ci/setup
      # Lavapipe and the OpenCL drivers come from conda-forge.
      - if: matrix.conda
        uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
          micromamba-binary-path: /usr/local/bin/micromamba
      - run: ${{ matrix.run }}
