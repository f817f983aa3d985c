import re
import shutil

import pytest
from ruamel.yaml import YAML

from tests.real.tools import ROOT
from tests.scenarios import refusal

GATE = ".github/workflows/evalbot.yml"
BOT = ".github/workflows/evalbot-bot.yml"
NO_ADDRESS = {"OPENAI_BASE_URL": None, "ANTHROPIC_BASE_URL": None}
RULE = {"judges": {"rude": {"severity": "RISKY", "rule": {"must_not_match": "idiot"}}}}
PRODUCT = {"product": {"command": "cat", "cases": ["cases.jsonl"], "env": ["SHOP_KEY", "HOME"]}}
EXAMPLE_WORKFLOWS = sorted(ROOT.glob("examples/**/workflows/*.yml"))


def init(project, *options, env=NO_ADDRESS):
    outcome = project.cli("init", *options, env=env)
    assert outcome.exit_code == 0, outcome.output
    return outcome.stdout


def load(path):
    return YAML(typ="safe").load(path)


def evalbot_steps(path):
    steps = [step for job in load(path)["jobs"].values() for step in job["steps"]]
    return [step for step in steps if "/evalbot" in step.get("uses", "")]


def test_it_writes_the_example_workflows(project):
    init(project)
    assert project.read(GATE) == (ROOT / "examples/workflows/evalbot.yml").read_text()
    assert project.read(BOT) == (ROOT / "examples/workflows/evalbot-bot.yml").read_text()


def test_an_existing_config_is_left_alone_and_gets_both_workflows(project):
    shutil.copytree(ROOT / "examples/support", project.root, dirs_exist_ok=True)
    shutil.rmtree(project / ".github")
    config = project.read("evalbot.yml")
    assert re.findall("Wrote (.*)", init(project)) == [GATE, BOT]
    assert project.read(GATE) == (ROOT / "examples/support" / GATE).read_text()
    assert project.read("evalbot.yml") == config
    assert "up to date" in init(project)
    assert "does not edit it" in refusal(project, "init", "--model", "other")


def test_a_products_variables_reach_only_the_job_that_runs_it(project):
    project.config(RULE | PRODUCT)
    said = init(project, "--owner", "acme")
    trial, gate = evalbot_steps(project / GATE)
    assert trial["uses"].startswith("acme/evalbot/trial@v") and "OWNER" not in project.read(GATE) + said
    assert trial["env"] == {"SHOP_KEY": "${{ secrets.SHOP_KEY || vars.SHOP_KEY }}"}
    assert "env" not in gate and "SHOP_KEY" not in project.read(BOT)
    assert load(project / GATE)["jobs"]["trial"]["permissions"] == {"contents": "read"}
    assert "SHOP_KEY" in said and 'paths: ["!README.md", "!docs/**"]' in said


@pytest.mark.parametrize(
    ("config", "paths"),
    [
        ("evalbot.yml", ["!README.md", "!docs/**"]),
        ("a/b/evalbot.yml", ["!../../README.md", "!../../docs/**"]),
    ],
)
def test_a_new_product_leaves_out_the_readme_and_the_docs(project, config, paths):
    project.git_init()
    command = "node reply.mjs --mode: '#1'"
    init(project, "--config", config, "--command", command)
    product = load(project / config)["product"]
    assert (product["command"], product["paths"]) == (command, paths)


def test_the_commented_product_works_once_it_is_uncommented_and_the_workflow_follows(project):
    init(project)
    project.write(GATE, project.read(GATE).replace("OWNER/", "acme/"))
    head, _, commented = project.read("evalbot.yml").partition("# product:")
    project.write("evalbot.yml", f"{head}product:{commented.replace(chr(10) + '# ', chr(10))}")
    init(project)
    uses = [step["uses"].partition("@")[0] for step in evalbot_steps(project / GATE)]
    assert uses == ["acme/evalbot/trial", "acme/evalbot"]


def test_an_edited_workflow_is_replaced_only_on_request(project):
    project.config(RULE)
    project.write(GATE, "# Mine\n")
    assert f"Kept {GATE}" in init(project)
    assert project.read(GATE) == "# Mine\n" and (project / BOT).exists()
    init(project, "--overwrite")
    assert "evalbot@" in project.read(GATE)


def test_a_claude_model_gets_anthropics_key_and_never_as_openais(project):
    said = init(project, "--model", "claude-haiku-5-5", "--command", "cat")
    assert "Set ANTHROPIC_API_KEY" in said and "OPENAI" not in said + project.read(GATE) + project.read(BOT)
    for step in evalbot_steps(project / GATE) + evalbot_steps(project / BOT):
        assert step["with"]["anthropic-api-key"] == "${{ secrets.ANTHROPIC_API_KEY }}"
        assert "vars.ANTHROPIC_BASE_URL" in step["with"]["anthropic-base-url"]


def test_a_user_with_only_anthropics_key_gets_a_first_run_and_its_workflow(project, claude):
    said = init(project, env={})
    assert "Set " not in said and "OPENAI" not in said + project.read(GATE) + project.read(BOT)
    assert project.cli("run").exit_code in (0, 1) and claude.requests


def test_no_key_is_asked_for_where_no_judge_needs_one(project):
    project.config(RULE)
    assert "secrets" not in init(project)


def test_a_gateway_on_this_machine_is_asked_for_on_github_too(project):
    said = init(project, "--model", "claude-haiku-5-5", env={})
    assert "secrets: OPENAI_API_KEY, OPENAI_BASE_URL" in said
    assert "vars.OPENAI_BASE_URL" in evalbot_steps(project / GATE)[0]["with"]["base-url"]


def test_a_named_endpoint_gets_its_key_and_address(project):
    project.write("rubric.md", "Fail rudeness.")
    judge = {"severity": "RISKY", "golden": "g.jsonl", "prompt": "rubric.md", "endpoint": "cheap"}
    project.config({"model": "small", "judges": {"rude": judge}})
    init(project)
    for workflow in (GATE, BOT):
        [step] = evalbot_steps(project / workflow)
        assert list(step["env"]) == ["EVALBOT_CHEAP_API_KEY", "EVALBOT_CHEAP_BASE_URL"]


def test_two_configs_get_workflows_that_neither_cancel_nor_stand_in_for_each_other(project):
    project.git_init()
    init(project)
    init(project, "--config", "other/../evals/evalbot.yml")
    second = load(project / ".github/workflows/evals-evalbot.yml")
    job = second["jobs"]["evalbot"]
    assert (load(project / GATE)["name"], second["name"]) == ("evalbot", "evals-evalbot")
    assert (job["name"], job["steps"][1]["with"]["config"]) == ("evals-evalbot", "evals/evalbot.yml")
    [bot] = evalbot_steps(project / ".github/workflows/evals-evalbot-bot.yml")
    assert bot["with"]["workflow"] == "evals-evalbot.yml"


def test_pushes_to_the_default_branch_are_gated_whatever_its_name(project):
    project.git_init()
    project.git("symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/trunk")
    init(project)
    assert load(project / GATE)["on"]["push"] == {"branches": ["trunk"]}


@pytest.mark.parametrize("path", EXAMPLE_WORKFLOWS, ids=lambda path: str(path.relative_to(ROOT)))
def test_every_example_passes_an_address_with_each_key_and_notices_a_new_base(path):
    workflow = load(path)
    for job in workflow["jobs"].values():
        for step in job["steps"]:
            passed = str(step.get("with")) + str(step.get("env"))
            assert set(re.findall(r"(\w+)_API_KEY", passed)) == set(re.findall(r"(\w+)_BASE_URL", passed))
            assert "max-calls" not in passed
    if "pull_request" in workflow["on"]:
        assert workflow["on"]["pull_request"]["types"] == ["opened", "synchronize", "reopened", "edited"]
        assert "github.event.action != 'edited'" in workflow["concurrency"]["cancel-in-progress"]
        assert "edited" not in str(workflow["jobs"])
        assert "github.sha" in workflow["concurrency"]["group"]
