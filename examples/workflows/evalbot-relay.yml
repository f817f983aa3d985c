# Posts the comment for forks, whose own runs have a read-only token.
name: evalbot relay

# This job checks nothing out, runs none of the fork's code, and reads its artifact only as validated data.
on: # zizmor: ignore[dangerous-triggers]
  workflow_run:
    workflows: [evalbot]
    types: [completed]

permissions: {}

jobs:
  relay:
    if: >-
      github.event.workflow_run.event == 'pull_request' &&
      github.event.workflow_run.head_repository.full_name != github.repository
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      actions: read # the run's artifact
      contents: read # the base's `quote`, which limits what the comment shows
      pull-requests: write # the comment
    steps:
      - uses: OWNER/evalbot@v0.4.0 # Replace OWNER with the account that hosts evalbot.
        with:
          config: evalbot.yml
