# The gate. Make its `evalbot` job a required check.
name: evalbot

# No path filter: a required check that never starts stays pending, and what is untouched costs nothing.
on:
  pull_request:
    types: [opened, synchronize, reopened, edited] # `edited` is how a new base branch is announced
  merge_group:
  push:
    branches: [main]
  schedule:
    - cron: "17 6 * * 1" # compares the product with the config's `baseline`, if it has one
  workflow_dispatch:

permissions: {}

# A push to a pull request cancels the run before it, and an edit waits for that run.
# Any other commit has a group of its own, since GitHub drops all but one of a group's waiting runs.
concurrency:
  group: ${{ github.workflow }}-${{ github.event.pull_request.number || github.sha }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' && github.event.action != 'edited' }}

jobs:
  # The pull request's code runs here, in a job whose token cannot write.
  trial:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    permissions:
      contents: read # the checkout, and the base's commit
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false

      # If the product needs a particular Node, Python or other tool, set it up here.

      - uses: OWNER/evalbot/trial@v0.4.0 # Replace OWNER with the account that hosts evalbot.
        with:
          config: evalbot.yml
          api-key: ${{ secrets.OPENAI_API_KEY }}
          base-url: ${{ secrets.OPENAI_BASE_URL || vars.OPENAI_BASE_URL }}

  evalbot:
    needs: trial
    if: ${{ always() }} # A required check that is skipped counts as passed.
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      actions: read # the first job's trials
      contents: read # the checkout, and the base's files
      pull-requests: write # the comment
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false

      - id: gate
        uses: OWNER/evalbot@v0.4.0 # Replace OWNER with the account that hosts evalbot.
        with:
          config: evalbot.yml
          api-key: ${{ secrets.OPENAI_API_KEY }}
          base-url: ${{ secrets.OPENAI_BASE_URL || vars.OPENAI_BASE_URL }}

      - name: Upload the result and the full report
        if: ${{ !cancelled() && steps.gate.outputs.result }}
        uses: actions/upload-artifact@v7
        with:
          name: evalbot-result
          path: |
            ${{ steps.gate.outputs.result }}
            ${{ steps.gate.outputs.report }}
          include-hidden-files: true
          overwrite: true

      - name: Upload the fresh record, to unpack at the repository's root and commit
        if: ${{ !cancelled() && steps.gate.outputs.record-changed == 'true' }}
        uses: actions/upload-artifact@v7
        with:
          name: evalbot-record
          path: "**/.evalbot/records/"
          include-hidden-files: true
          overwrite: true
