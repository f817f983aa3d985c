"""Every workflow that the project runs, or gives to its users, passes both linters."""

import re
import shutil

import pytest

from tests.real.tools import ROOT, run

pytestmark = pytest.mark.container

PATTERNS = (".github/workflows/*.yml", "examples/**/workflows/*.yml")
WORKFLOWS = sorted({str(path.relative_to(ROOT)) for pattern in PATTERNS for path in ROOT.glob(pattern)})


def zizmor(*paths):
    run("zizmor", "--offline", "--strict-collection", "--config", ROOT / ".github/zizmor.yml", *paths)


@pytest.mark.parametrize("workflow", WORKFLOWS)
def test_actionlint_accepts(workflow):
    run("actionlint", workflow, cwd=ROOT)


@pytest.mark.parametrize("workflow", WORKFLOWS)
def test_zizmor_accepts(workflow, tmp_path):
    # zizmor tells a workflow from an action by where the file lies.
    folder = tmp_path / ".github/workflows"
    folder.mkdir(parents=True)
    zizmor(shutil.copy(ROOT / workflow, folder))


def test_zizmor_accepts_both_actions():
    zizmor(ROOT / "action.yml", ROOT / "trial/action.yml")


def test_both_accept_all_that_init_can_write_and_the_actions_take_its_inputs(project):
    judge = {"severity": "RISKY", "golden": "golden.jsonl", "prompt": "rubric.md"}
    judges = {"a": judge, "b": judge | {"endpoint": "cheap"}, "c": judge | {"model": "claude-haiku-5-5"}}
    product = {"command": "cat", "cases": ["cases.jsonl"], "env": ["SHOP_KEY"]}
    project.config({"model": "small", "product": product, "judges": judges}, "evals/evalbot.yml")
    project.git_init()
    assert project.cli("init", "--config", "evals/evalbot.yml").exit_code == 0
    workflows = sorted(project.root.glob(".github/workflows/*.yml"))
    assert len(workflows) == 2
    zizmor(*workflows)
    # actionlint checks the inputs and outputs of an action only if it is a local one.
    for name in ("action.yml", "trial/action.yml", "Dockerfile"):
        project.write(f"local/{name}", (ROOT / name).read_text())
    for workflow in workflows:
        workflow.write_text(re.sub(r"OWNER/evalbot(/trial)?@\S+", r"./local\1", workflow.read_text()))
    run("actionlint", *workflows, cwd=project.root)
