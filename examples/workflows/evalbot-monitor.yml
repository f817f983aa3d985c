# Samples production every day, keeps the counts on the branch `evalbot-history`, and publishes the
# dashboard to GitHub Pages. Neither holds trace text. Set Settings > Pages > Source to "GitHub Actions".
# A Pages site is public unless your plan restricts it: to keep the rates private, delete the `publish`
# job and read the dashboard from the `monitor` artifact.
name: evalbot monitor

on:
  schedule:
    - cron: "17 5 * * *"
  workflow_dispatch:

permissions: {}

# Each run must start from the history that the one before it kept.
concurrency:
  group: evalbot-monitor
  cancel-in-progress: false

env:
  HISTORY_BRANCH: evalbot-history

jobs:
  monitor:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    permissions:
      contents: read
    outputs:
      measured: ${{ steps.upload.outcome == 'success' }}
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
          fetch-depth: 0 # Brings the history's branch, once there is one.
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      # Replace OWNER with the account that hosts evalbot.
      - run: pip install git+https://github.com/OWNER/evalbot@v0.4.0

      - name: Restore the history
        run: |
          mkdir "$RUNNER_TEMP/monitor"
          if git show-ref --quiet "refs/remotes/origin/$HISTORY_BRANCH"; then
            git show "origin/$HISTORY_BRANCH:history.jsonl" > "$RUNNER_TEMP/monitor/history.jsonl"
          fi

      # Replace this with whatever exports yesterday's traces from your logs.
      - name: Fetch the traces
        run: curl --fail --silent --show-error --location "$TRACES_URL" --output "$RUNNER_TEMP/traces.jsonl"
        env:
          TRACES_URL: ${{ secrets.TRACES_URL }}

      - name: Sample and judge
        id: monitor
        run: |
          status=0
          evalbot monitor "$RUNNER_TEMP/traces.jsonl" --sample 1000 --seed "$GITHUB_RUN_NUMBER" \
            --history "$RUNNER_TEMP/monitor/history.jsonl" --dashboard "$RUNNER_TEMP/monitor/index.html" \
            --format markdown --output "$GITHUB_STEP_SUMMARY" || status=$?
          if [ -f "$RUNNER_TEMP/monitor/index.html" ]; then echo "written=true" >> "$GITHUB_OUTPUT"; fi
          exit "$status"
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
          OPENAI_BASE_URL: ${{ secrets.OPENAI_BASE_URL || vars.OPENAI_BASE_URL }}
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          ANTHROPIC_BASE_URL: ${{ secrets.ANTHROPIC_BASE_URL || vars.ANTHROPIC_BASE_URL }}

      # A rate above its ceiling fails the step above, and that is the day most worth keeping.
      - uses: actions/upload-artifact@v7
        id: upload
        if: ${{ !cancelled() && steps.monitor.outputs.written == 'true' }}
        with:
          name: monitor
          path: ${{ runner.temp }}/monitor
          overwrite: true

  # The two jobs that can write see no trace and no model key, and run none of the repository's code.
  keep:
    needs: monitor
    if: ${{ !cancelled() && needs.monitor.outputs.measured == 'true' }}
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      contents: write # Pushes the history's branch.
    steps:
      - uses: actions/download-artifact@v8
        with:
          name: monitor
      - name: Commit the history
        run: |
          gh auth setup-git
          git init --quiet kept && cd kept
          git remote add origin "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY"
          branch=$(git ls-remote origin "refs/heads/$HISTORY_BRANCH")
          if [ -n "$branch" ]; then git pull --quiet --depth 1 origin "$HISTORY_BRANCH"; fi
          # Joined, not replaced, so that re-running an old job drops no later day. evalbot skips repeats.
          touch history.jsonl
          awk '!seen[$0]++' history.jsonl ../history.jsonl > ../joined.jsonl
          mv ../joined.jsonl history.jsonl
          git add history.jsonl
          git diff --cached --quiet && exit
          git -c user.name="github-actions[bot]" -c user.email="github-actions[bot]@users.noreply.github.com" \
            commit --quiet --message "Add the counts of run $GITHUB_RUN_NUMBER"
          git push --quiet origin "HEAD:refs/heads/$HISTORY_BRANCH"
        env:
          GH_TOKEN: ${{ github.token }}

  publish:
    needs: monitor
    if: ${{ !cancelled() && needs.monitor.outputs.measured == 'true' }}
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      pages: write # Deploys the dashboard.
      id-token: write # Proves to Pages where the deployment came from.
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.page_url }}
    steps:
      - uses: actions/download-artifact@v8
        with:
          name: monitor
      - run: mkdir _site && mv index.html _site
      - uses: actions/upload-pages-artifact@v4
      - uses: actions/deploy-pages@v4
        id: deploy
