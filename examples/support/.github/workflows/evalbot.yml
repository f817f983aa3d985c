# The gate, on the judges and on the product: is this pull request worse than its base?
# Make the `evalbot` job a required check. To use it, change the two lines that run replay.py.
name: evalbot

# No path filter: a required check that never starts stays pending.
on:
  pull_request:
    types: [opened, synchronize, reopened, edited]
  merge_group:
  push:
    branches: [main]

permissions: {}

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' && github.event.action != 'edited' }}

jobs:
  # A job of its own, so that the bot can run the gate again on the same traces.
  product:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    timeout-minutes: 60
    permissions:
      contents: read # the checkout
    env:
      TRIALS: 4
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 2 # the merge commit, and the base, which is its first parent
          persist-credentials: false

      - id: base
        name: Find the base
        run: |
          rm -rf evalbot-traces && mkdir evalbot-traces
          echo "sha=$(git rev-parse HEAD^1)" >> "$GITHUB_OUTPUT"

      - id: cache
        uses: actions/cache/restore@v6
        with:
          path: evalbot-traces/base.jsonl
          key: evalbot-base-traces-${{ steps.base.outputs.sha }}-${{ env.TRIALS }}

      # A base that cannot run leaves no file, so the gate is undecided and the fix for it can be accepted.
      - id: run-base
        name: Run the product on the base
        if: steps.cache.outputs.cache-hit != 'true'
        continue-on-error: true
        run: |
          git worktree add --detach "$RUNNER_TEMP/base" HEAD^1
          (cd "$RUNNER_TEMP/base" && python3 replay.py --trials "$TRIALS") > "$RUNNER_TEMP/base.jsonl"
          mv "$RUNNER_TEMP/base.jsonl" evalbot-traces/base.jsonl

      - if: steps.run-base.outcome == 'success'
        uses: actions/cache/save@v6
        with:
          path: evalbot-traces/base.jsonl
          key: evalbot-base-traces-${{ steps.base.outputs.sha }}-${{ env.TRIALS }}

      - name: Run the product on the head
        run: python3 replay.py --trials "$TRIALS" > evalbot-traces/head.jsonl

      # Whoever can read this repository can download these conversations, whatever `quote` says.
      - name: Upload the traces
        uses: actions/upload-artifact@v7
        with:
          name: evalbot-traces
          path: evalbot-traces/
          if-no-files-found: error
          retention-days: 30 # as long as a run can be repeated
          overwrite: true

  evalbot:
    needs: product
    if: always() # A required check that is skipped passes.
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      actions: read # the traces, also from an earlier attempt
      contents: read # the checkout, and the base's files
      pull-requests: write # the comment
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false

      - name: Require the product's traces
        if: github.event_name == 'pull_request' && needs.product.result != 'success'
        run: |
          rm -rf evalbot-traces
          echo "::error::The product job did not succeed, so there is nothing to judge."
          exit 1

      - if: needs.product.result == 'success'
        uses: actions/download-artifact@v8
        with:
          name: evalbot-traces
          path: evalbot-traces
          github-token: ${{ github.token }}
          run-id: ${{ github.run_id }}

      - id: gate
        if: ${{ !cancelled() }} # Without traces it fails too, and an earlier green comment does not stay.
        uses: OWNER/evalbot@v0.3.0 # Replace OWNER with the account that hosts evalbot.
        with:
          config: evalbot.yml
          api-key: ${{ secrets.OPENAI_API_KEY }}
          base-url: ${{ vars.OPENAI_BASE_URL }} # a server that has the config's model
          traces: ${{ github.event_name == 'pull_request' && 'evalbot-traces/head.jsonl' || '' }}
          base-traces: ${{ github.event_name == 'pull_request' && 'evalbot-traces/base.jsonl' || '' }}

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
