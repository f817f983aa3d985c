# Answers `/evalbot` comments. GitHub runs this file from the default branch.
name: evalbot bot

# This job checks nothing out, runs none of the pull request's code, and obeys only people who can write.
on:
  issue_comment: # zizmor: ignore[dangerous-triggers]
    types: [created]

permissions: {}

jobs:
  bot:
    # This only saves starting a runner. evalbot itself checks that the commenter can write.
    if: github.event.issue.pull_request && startsWith(github.event.comment.body, '/evalbot')
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: write # `record`, `label` and `apply` commit to the pull request's branch
      pull-requests: write # the reaction and the reply
      actions: write # running the required check again
    steps:
      # No checkout: the pull request's files are read as data, through the API.
      - uses: OWNER/evalbot@v0.4.0 # Replace OWNER with the account that hosts evalbot.
        with:
          config: evalbot.yml
          # Optional. Without it, the checks on the bot's commits wait for a maintainer's approval.
          app-token: ${{ secrets.EVALBOT_PUSH_TOKEN }}
          api-key: ${{ secrets.OPENAI_API_KEY }}
          base-url: ${{ secrets.OPENAI_BASE_URL || vars.OPENAI_BASE_URL }}
