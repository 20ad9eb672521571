name: Checks

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  checks:
    runs-on: ubuntu-latest
    container: python:3.11-bookworm
    strategy:
      fail-fast: false
      matrix:
        command: [.ci/run, .ci/sanitize address]
    steps:
      - uses: actions/checkout@v4
      - run: ${{ matrix.command }}
