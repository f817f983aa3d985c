# The gate for golden sets that one job cannot judge in time. Use it in place of evalbot.yml, under that
# file name, and make its `evalbot` job a required check.
name: evalbot

on:
  pull_request:
    types: [opened, synchronize, reopened, edited] # `edited` is how a new base branch is announced
  merge_group:
  push:
    branches: [main]

permissions: {}

# A push to a pull request cancels the run before it, and an edit waits for that run.
# Any other commit has a group of its own, since GitHub drops all but one of a group's waiting runs.
concurrency:
  group: ${{ github.workflow }}-${{ github.event.pull_request.number || github.sha }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' && github.event.action != 'edited' }}

env:
  # Replace OWNER with the account that hosts evalbot, here and below.
  PACKAGE: git+https://github.com/OWNER/evalbot@v0.4.0

jobs:
  shard:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    permissions:
      contents: read
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
          fetch-depth: 0 # the base, whose verdicts need no verifying

      - run: pipx install "$PACKAGE"

      - name: Judge this shard's part of what the record lacks, and verify its part of what changed
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
          OPENAI_BASE_URL: ${{ secrets.OPENAI_BASE_URL || vars.OPENAI_BASE_URL }}
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          ANTHROPIC_BASE_URL: ${{ secrets.ANTHROPIC_BASE_URL || vars.ANTHROPIC_BASE_URL }}
          SHARD: ${{ matrix.shard }}
          SHARDS: ${{ strategy.job-total }}
          BEFORE: ${{ github.event.before }}
        run: |
          rm -rf .evalbot/cache # One that came with the checkout is the author's word.
          case "$GITHUB_EVENT_NAME" in
            pull_request) verify=(--base HEAD^1 --verify changed) ;;
            merge_group) verify=(--verify none) ;;
            *) if git cat-file -e "$BEFORE"; then verify=(--base "$BEFORE" --verify changed); else verify=(--verify all); fi ;;
          esac
          evalbot run "${verify[@]}" --shard "$SHARD/$SHARDS" --output "$RUNNER_TEMP/shards/shard-$SHARD.json"

      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v7
        with:
          name: evalbot-shard-${{ matrix.shard }}
          path: ${{ runner.temp }}/shards/
          overwrite: true

  evalbot:
    needs: shard
    # A required check that is skipped counts as passed, so this job runs whatever became of the shards.
    if: ${{ always() }}
    runs-on: ubuntu-latest
    timeout-minutes: 15
    permissions:
      contents: read # the checkout, and the base's files
      pull-requests: write # the comment
      actions: read # the shards' artifacts, also when only this job is run again
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false

      - uses: actions/download-artifact@v8
        with:
          pattern: evalbot-shard-*
          path: .evalbot/shards
          github-token: ${{ github.token }}
          run-id: ${{ github.run_id }}

      - name: Gate on the shards' answers, guard the goalposts, and comment
        id: gate
        if: ${{ !cancelled() }}
        uses: OWNER/evalbot@v0.4.0
        with:
          config: evalbot.yml
          # Each version of download-artifact lays the folders out in its own way, and this fits all.
          shards: .evalbot/shards/**/shard-*.json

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
