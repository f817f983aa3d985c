name: evalbot
description: Gate pull requests on what your LLM judges miss, not on how often they agree.
branding:
  icon: grid
  color: red

inputs:
  config:
    description: The file that declares the judges, relative to the repository's root.
    default: evalbot.yml
  github-token:
    description: Reads the base branch and posts the comment.
    default: ${{ github.token }}
  app-token:
    description: >-
      A GitHub App or personal token for the commits that /evalbot commands make. Without it they use
      github-token, and the checks on such a commit wait for a maintainer's approval.
  api-key:
    description: >-
      The key for OpenAI, or for the endpoint in base-url. With no key at all, the committed record decides,
      and a changed verdict is undecided.
  base-url:
    description: An OpenAI-compatible endpoint. Defaults to OPENAI_BASE_URL, then to OpenAI's.
  anthropic-api-key:
    description: The key for Anthropic's own API, which serves a Claude model unless base-url is set.
  anthropic-base-url:
    description: Another address for Anthropic's API. Defaults to ANTHROPIC_BASE_URL, then to Anthropic's.
  trials:
    description: >-
      The file that `evalbot trial --hand-over` wrote, or none to check only the judges. By default, it is taken
      from the artifact of this run's trial job.
  traces:
    description: The product's own traces, to hold against the config's limits. One path or glob a line.
  base-traces:
    description: The same cases from the base's product. The check blocks if the product got worse beyond noise. One path or glob a line.
  shards:
    description: The files that `evalbot run --shard` wrote, as a glob. Their answers stand in for the model.
  concurrency:
    description: The most model calls in flight at once.
  max-calls:
    description: The most model calls that one run may make. Unless this is set, a bot command makes at most 500, and fix or apply 2,000.
  comment:
    description: Whether to keep a comment on the pull request, true or false.
    default: "true"
  verify:
    description: Which recorded verdicts to ask the model for again, changed, all or none.
    default: changed
  artifact:
    description: On workflow_run, the name of the artifact that holds the result to post.
    default: evalbot-result
  workflow:
    description: On issue_comment, the file name of the gate's workflow, for the bot to run again. One a line.
    default: evalbot.yml

outputs:
  status:
    description: pass, blocked or undecided.
  fatal:
    description: The number of unwaived FATAL mistakes, and of FATAL failures in the product's traces.
  missed-failures:
    description: The number of traces labelled fail that a judge passed.
  false-alarms:
    description: The number of traces labelled pass that a judge failed.
  record-changed:
    description: true when this run made verdicts that the committed record lacks.
  result:
    description: The path of the JSON result, relative to the workspace.
  report:
    description: The path of the HTML report, relative to the workspace.

runs:
  using: docker
  image: Dockerfile
