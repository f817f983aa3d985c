"""What a new user does first: the examples, and `init` from an installed package."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.real.tools import ROOT
from tests.scenarios import cells, refusal, report
from tests.standins.project import Project


def by_the_starter_rubric(request):
    hard = ("human", "sparked", "three phones", "lawyer")
    return "fail" if any(word in request.last for word in hard) else "pass"


def test_the_support_example_passes_on_its_committed_record(project):
    result = report(project, "check", "--config", ROOT / "examples/support/evalbot.yml")
    assert (result["status"], result["judges"][0]["models"]) == ("pass", ["smollm2-1.7b"])
    assert result["judges"][0]["counted"] >= 40


def test_the_trap_agrees_nine_times_in_ten_and_is_blocked(project):
    result = report(project, "check", "--config", ROOT / "examples/trap/evalbot.yml")
    assert (result["status"], result["judges"][0]["agreement"]) == ("blocked", 0.92)


def try_example(project, name, file, old, new, *options):
    """What `evalbot trial` says of one replacement in an example's product."""
    ignored = shutil.ignore_patterns("cache", "__pycache__")
    shutil.copytree(ROOT / "examples" / name, project.root, dirs_exist_ok=True, ignore=ignored)
    project.commit()
    assert old in project.read(file)
    project.write(file, project.read(file).replace(old, new))
    return report(project, "trial", "--base", "HEAD", *options)


def test_the_support_example_blocks_an_app_that_repeats_card_numbers(project):
    result = try_example(project, "support", "app.py", "[-4:]", "", "--judge", "card-number")
    assert (result["status"], result["findings"][0]["fatal"]) == ("blocked", True)


@pytest.mark.skipif(not shutil.which("node"), reason="the agent example needs Node")
@pytest.mark.parametrize(("limit", "status"), [(90, "pass"), (200, "blocked")])
def test_the_agent_example_blocks_only_a_refund_above_its_limit(project, limit, status):
    result = try_example(project, "agent", "agent.mjs", "REFUND = 100", f"REFUND = {limit}")
    assert result["status"] == status
    assert result["trial"]["compared_cases"] == 8


def test_init_overwrites_nothing(project):
    project.write("judges/handoff.md", "Mine")
    assert "judges/handoff.md" in refusal(project, "init")
    assert [path.name for path in project.root.rglob("*.*")] == ["handoff.md"]


@pytest.mark.parametrize("name", ["llama3.2:3b", "openai/gpt-oss-20b", "null", "@cf/a: #b"])
def test_init_writes_the_model_that_is_named_and_asks_until_a_verdict_leads(project, model, name):
    assert project.cli("init", "--model", name).exit_code == 0
    project.cli("run")
    assert [request.body["model"] for request in model.requests] == [name] * 30


def test_init_in_a_folder_points_the_workflow_at_it(project):
    project.git_init()
    assert project.cli("init", "--config", "evals/evalbot.yml").exit_code == 0
    workflow = project.read(".github/workflows/evals-evalbot.yml")
    assert "config: evals/evalbot.yml" in workflow
    assert report(project, "check", "--config", "evals/evalbot.yml")["judges"][0]["stale"] == 10


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_installed_outside_the_checkout_init_leads_to_a_working_gate(project, model, tmp_path, source):
    uv = (
        os.environ.get("UV")
        or shutil.which("uv")
        or pytest.skip("uv is not on PATH; `make test` provides it")
    )
    copy = Project(tmp_path / "source")
    shutil.copytree(ROOT / "evalbot", copy / "evalbot")
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, copy.root)
    copy.commit()
    package = f"git+{copy.root.as_uri()}"
    if source == "wheel":
        subprocess.run([uv, "build", "--quiet", "--out-dir", tmp_path / "dist", copy.root], check=True)
        package = next((tmp_path / "dist").glob("*.whl"))
    environment = tmp_path / "environment"
    subprocess.run([uv, "venv", "--quiet", "--python", sys.executable, environment], check=True)
    subprocess.run([uv, "pip", "install", "--quiet", "--python", environment, package], check=True)

    def installed(*arguments):
        return subprocess.run([environment / "bin/evalbot", *arguments], cwd=project.root).returncode

    model.reply = by_the_starter_rubric
    assert [installed(command) for command in ("init", "check", "run")] == [0, 3, 0]
    assert [installed("check", "--format", name) for name in ("markdown", "html")] == [0, 0]
    assert cells(report(project, "check")["judges"][0]) == (4, 0, 0, 6)
