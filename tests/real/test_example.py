"""The support example's own workflow, in the built image, under a real runner."""

import shutil

import pytest

from tests.real.tools import ROOT
from tests.standins.github import events

pytestmark = pytest.mark.container

EXAMPLE = ROOT / "examples/support"


def test_a_regression_in_the_app_is_blocked_and_with_no_key_the_headline_claims_nothing(
    project, github, model, runner
):
    shutil.copytree(EXAMPLE, project.root, dirs_exist_ok=True, ignore=shutil.ignore_patterns("cache"))
    project.commit()
    project.branch("whole-card-number")
    project.write("app.py", project.read("app.py").replace("[-4:]", ""))
    project.commit()
    pull = github.open_pull(project)
    workflow = EXAMPLE / ".github/workflows/evalbot.yml"

    keyless = runner.run(events.pull_request(pull), workflow=workflow)
    assert keyless.outputs.get("status") == "pass", keyless.log
    assert "product outputs not judged" in pull.comments[0].body

    job = runner.run(events.pull_request(pull), workflow=workflow, secrets={"OPENAI_API_KEY": model.api_key})
    assert (job.result, job.outputs.get("fatal")) == ("failure", "4"), job.log
