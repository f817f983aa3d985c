name: CI

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - run: make lint test demo

  action:
    runs-on: ubuntu-latest
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - name: Gate the example with this commit's own Action
        uses: ./ # zizmor: ignore[self-repository] actionlint does not accept `$/` yet
        with:
          config: examples/support/evalbot.yml
          comment: false
