name: evalbot trial
description: Run the product on its cases, judge the replies, and hand the trials to evalbot's gate in a later job.

inputs:
  config:
    description: The file that declares the product and the judges, relative to the repository's root.
    default: evalbot.yml
  github-token:
    description: Fetches the base's commit. It is not passed to the step that runs the product.
    default: ${{ github.token }}
  api-key:
    description: The judges' key for OpenAI, or for the endpoint in base-url.
  base-url:
    description: An OpenAI-compatible endpoint for the judges. Defaults to OPENAI_BASE_URL, then to OpenAI's.
  anthropic-api-key:
    description: The judges' key for Anthropic's own API, which serves a Claude model unless base-url is set.
  anthropic-base-url:
    description: Another address for Anthropic's API. Defaults to ANTHROPIC_BASE_URL, then to Anthropic's.
  jobs:
    description: The most trials that run at once.
    default: "8"
  concurrency:
    description: The most model calls in flight at once.
  max-calls:
    description: The most model calls that the judges may make in one run.

runs:
  using: composite
  steps:
    # It runs in the action's own folder, so that no file of the pull request chooses the index or the Python.
    # Nothing is added to PATH, which is the product's.
    - name: Install evalbot
      shell: bash
      env:
        SOURCE: ${{ github.action_path }}/..
      run: |
        tools="$RUNNER_TEMP/evalbot"
        if [ -x "$tools/venv/bin/evalbot" ]; then exit; fi
        cd "$SOURCE"
        python3 -I -m venv "$tools/uv"
        "$tools/uv/bin/pip" install --quiet --disable-pip-version-check uv==0.14.0
        uv() { "$tools/uv/bin/uv" --quiet --no-config "$@"; }
        uv venv --no-project --python ">=3.11" "$tools/venv"
        python=(--python "$tools/venv/bin/python")
        uv export "${python[@]}" --frozen --no-dev --no-emit-project --output-file "$tools/requirements.txt" \
          --prune flask --prune pandas --prune cryptography --prune pygments
        uv pip install "${python[@]}" --require-hashes --no-deps --only-binary :all: -r "$tools/requirements.txt"
        uv pip install "${python[@]}" --no-deps .

    - name: Fetch what the product is compared with
      id: plan
      shell: bash
      env:
        INPUT_CONFIG: ${{ inputs.config }}
        INPUT_GITHUB-TOKEN: ${{ inputs.github-token }}
      run: exec "$RUNNER_TEMP/evalbot/venv/bin/python" -I -m evalbot action prepare-trial

    # One restore gives one entry. A pull request needs two: the branch's with the base, and its own.
    - name: Restore the trials that a branch stored
      if: steps.plan.outputs.own-prefix != steps.plan.outputs.branch-prefix
      uses: actions/cache/restore@v6
      with:
        path: ${{ steps.plan.outputs.cache }}
        key: ${{ steps.plan.outputs.branch-prefix }}
        restore-keys: ${{ steps.plan.outputs.branch-prefix }}

    - name: Set them aside
      shell: bash
      env:
        CACHE: ${{ steps.plan.outputs.cache }}
        ASIDE: ${{ steps.plan.outputs.branch-cache }}
      run: if [ -d "$CACHE" ]; then mv "$CACHE" "$ASIDE"; fi

    - name: Restore the trials of earlier runs
      uses: actions/cache/restore@v6
      with:
        path: ${{ steps.plan.outputs.cache }}
        key: ${{ steps.plan.outputs.key }}
        restore-keys: ${{ steps.plan.outputs.own-prefix }}

    - name: Run the product, and judge it
      id: trial
      shell: bash
      env:
        INPUT_CONFIG: ${{ inputs.config }}
        INPUT_API-KEY: ${{ inputs.api-key }}
        INPUT_BASE-URL: ${{ inputs.base-url }}
        INPUT_ANTHROPIC-API-KEY: ${{ inputs.anthropic-api-key }}
        INPUT_ANTHROPIC-BASE-URL: ${{ inputs.anthropic-base-url }}
        INPUT_JOBS: ${{ inputs.jobs }}
        INPUT_CONCURRENCY: ${{ inputs.concurrency }}
        INPUT_MAX-CALLS: ${{ inputs.max-calls }}
        INPUT_AGAINST: ${{ steps.plan.outputs.against }}
        INPUT_REF: ${{ steps.plan.outputs.ref }}
      run: exec "$RUNNER_TEMP/evalbot/venv/bin/python" -I -m evalbot action trial

    # Also after a failure or a cancellation, so that the next run goes on where this one was.
    - name: Save the trials
      if: always() && steps.trial.outputs.uses-cache == 'true'
      uses: actions/cache/save@v6
      with:
        path: ${{ steps.plan.outputs.cache }}
        key: ${{ steps.plan.outputs.key }}

    - name: Hand the trials to the gate
      if: steps.trial.outputs.hand-over
      uses: actions/upload-artifact@v7
      with:
        name: ${{ steps.plan.outputs.artifact }}
        path: ${{ steps.trial.outputs.hand-over }}
        if-no-files-found: error
        retention-days: 30 # as long as a run can be repeated
        overwrite: true
