"""What the Action's container is given by a real runner, seen by a probe that runs in evalbot's place."""

import pytest

from tests.standins.github import events

pytestmark = pytest.mark.container

PROBE = """
import os, pathlib, sys, github

env = os.environ
client = github.Github(base_url=env["GITHUB_API_URL"], auth=github.Auth.Token(env["INPUT_GITHUB-TOKEN"]))
seen = [env[name] for name in ("GITHUB_EVENT_NAME", "GITHUB_SHA", "INPUT_CONFIG", "INPUT_MAX-CALLS")]
client.get_repo(env["GITHUB_REPOSITORY"]).get_issue(1).create_comment(" ".join(seen))
pathlib.Path(env["GITHUB_OUTPUT"]).write_text("status=blocked\\n")
pathlib.Path(env["GITHUB_STEP_SUMMARY"]).write_text("## Blocked\\n")
pathlib.Path("left-behind.txt").write_text("kept")
print("the probe ran")
sys.exit(int(sys.argv[1]))
"""


@pytest.fixture
def pull(github, project):
    project.commit()
    project.branch("feature")
    project.write("probe.py", PROBE)
    project.commit()
    return github.open_pull(project)


def test_the_container_gets_its_inputs_and_reaches_github(runner, pull):
    inputs = {"entrypoint": "python", "args": "probe.py 1", "max-calls": "7"}
    job = runner.run(events.pull_request(pull), inputs)
    assert "the probe ran" in job.log
    assert [comment.body for comment in pull.comments] == [f"pull_request {pull.merge_sha} evalbot.yml 7"]
    assert (job.result, job.outputs, job.summary.strip()) == ("failure", {"status": "blocked"}, "## Blocked")
    assert job.workspace.read("left-behind.txt") == "kept"


def test_a_workflow_file_runs_the_images_entry_point(runner, project, pull):
    workflow = project.config(
        """
        on: issue_comment
        jobs:
          bot:
            if: startsWith(github.event.comment.body, '/evalbot')
            runs-on: ubuntu-latest
            steps:
              - uses: actions/checkout@v7
              - uses: OWNER/evalbot@v0
                with: {args: --version}
        """,
        "workflow.yml",
    )
    job = runner.run(events.issue_comment(pull.comment("/evalbot help")), workflow=workflow)
    assert job.result == "success", job.log
    assert "evalbot, version" in job.log
    assert runner.run(events.issue_comment(pull.comment("Thanks")), workflow=workflow).result is None
