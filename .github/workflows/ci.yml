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

  # These two jobs gate the agent example with this commit's own actions. Its judges need no key.
  trial:
    runs-on: ubuntu-latest
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: ./trial # zizmor: ignore[self-repository] actionlint does not accept `$/` yet
        with:
          config: examples/agent/evalbot.yml

  action:
    needs: trial
    if: ${{ always() }}
    permissions:
      actions: read # the first job's trials
      contents: read
      pull-requests: read # acceptances
    runs-on: ubuntu-latest
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: ./ # zizmor: ignore[self-repository] actionlint does not accept `$/` yet
        with:
          config: examples/agent/evalbot.yml
          comment: false
