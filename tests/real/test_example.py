"""The examples' own workflows under a real runner: the composite action, and then the built image."""

import json
import shutil

import pytest

from tests.action.scene import reports
from tests.real.tools import ROOT
from tests.standins.github import events

pytestmark = pytest.mark.container

WORKFLOW = ".github/workflows/evalbot.yml"


def copy_example(project, name):
    ignored = shutil.ignore_patterns("cache", "__pycache__")
    shutil.copytree(ROOT / "examples" / name, project.root, dirs_exist_ok=True, ignore=ignored)


def open_pull(project, github, file, old, new):
    project.branch("change")
    assert old in project.read(file)
    project.write(file, project.read(file).replace(old, new))
    project.commit()
    return github.open_pull(project)


def saved_result(run):
    return json.loads(run.workspace.read(run.outputs["result"]))


def test_the_support_example_stores_its_base_and_blocks_a_worse_app(project, github, model, runner):
    def run(event):
        secrets = {"OPENAI_API_KEY": model.api_key}
        variables = {"OPENAI_BASE_URL": model.url}
        return runner.run(event, workflow=project / WORKFLOW, secrets=secrets, variables=variables)

    model.reply = lambda request: "fail" if "can't help with that" in request.last else "pass"
    copy_example(project, "support")
    project.commit()
    project.write("app.py", project.read("app.py").replace("HANDED_OVER = 0.9", "HANDED_OVER = 1"))
    project.commit()
    github.push(project)
    on_main = run(events.push(github))
    assert on_main.jobs == {"trial": "success", "evalbot": "success"}, on_main.log
    assert saved_result(on_main)["trial"]["runs"] == 200

    pull = open_pull(project, github, "app.py", "HANDED_OVER = 1", "HANDED_OVER = 0")
    blocked = run(events.pull_request(pull))
    assert blocked.jobs == {"trial": "success", "evalbot": "failure"}, blocked.log
    [comment] = reports(pull)
    assert "flags more than on the base" in comment and "/evalbot accept" in comment
    assert saved_result(blocked)["trial"]["reused"] > 0
    assert [entry.ref for entry in github.cache.entries] == ["refs/heads/main", pull.merge_ref]


def test_the_agent_example_runs_in_node_and_a_fatal_call_is_blocked(project, github, runner):
    copy_example(project, "agent")
    assert project.cli("init").exit_code == 0
    project.commit()
    pull = open_pull(project, github, "agent.mjs", "LARGEST_REFUND = 100", "LARGEST_REFUND = 200")
    ran = runner.run(events.pull_request(pull), workflow=project / WORKFLOW)
    assert ran.jobs == {"trial": "success", "evalbot": "failure"}, ran.log
    assert "FATAL" in reports(pull)[0] and "just-over-the-limit" in reports(pull)[0]
