name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  cpu:
    runs-on: ubuntu-24.04
    container: rust:1.95-bookworm
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
      - run: .ci/run all

  # With the real MSVC, which the image has, and no GPU.
  windows:
    runs-on: windows-2022
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - run: cargo xtask windows

  # Set the repository variable GPU_RUNNER to the label of a runner with an NVIDIA GPU, rustup,
  # g++ and pip. Pull requests from forks never reach it.
  gpu:
    if: vars.GPU_RUNNER != '' && (github.event_name == 'push' || github.event.pull_request.head.repo.full_name == github.repository)
    runs-on: ${{ vars.GPU_RUNNER }}
    timeout-minutes: 40
    env:
      GPU_BUILD_REQUIRE_GPU: 1
    steps:
      - uses: actions/checkout@v4
      - run: cargo xtask test
