# Asks again for every recorded verdict, which catches a provider changing the model behind its name.
name: evalbot verify

on:
  schedule:
    - cron: "17 6 * * 1"
  workflow_dispatch:

permissions: {}

jobs:
  verify:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false

      - uses: OWNER/evalbot@v0.4.0 # Replace OWNER with the account that hosts evalbot.
        with:
          config: evalbot.yml
          api-key: ${{ secrets.OPENAI_API_KEY }}
          base-url: ${{ secrets.OPENAI_BASE_URL || vars.OPENAI_BASE_URL }}
          anthropic-api-key: ${{ secrets.ANTHROPIC_API_KEY }}
          anthropic-base-url: ${{ secrets.ANTHROPIC_BASE_URL || vars.ANTHROPIC_BASE_URL }}
          verify: all
          trials: none # The gate's own workflow tries the product.
