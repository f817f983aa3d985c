"""What a release stored still opens. Each release wrote its records from SmolLM2-135M's answers."""

import json
import shutil

import pytest

from tests.align.test_aligning import align, set_up
from tests.real.tools import ROOT
from tests.scenarios import report

RELEASED = ROOT / "tests/released"


def records(project):
    return {path.name: path.read_bytes() for path in (project / ".evalbot/records").iterdir()}


@pytest.mark.parametrize("version", ["0.1.0", "0.3.0"])
def test_its_records_are_current_and_give_the_same_result(project, model, version):
    shutil.copytree(RELEASED / f"records-{version}", project.root, dirs_exist_ok=True)
    stored = records(project)
    then = json.loads(project.read("check.json"))
    now = report(project, "run")
    for key in ("name", "status", "reasons", "matrix", "stale", "errors"):
        assert [judge[key] for judge in now["judges"]] == [judge[key] for judge in then["judges"]]
    assert model.requests == []
    assert records(project) == stored


def test_a_look_at_test_that_0_3_0_noted_still_counts(project, model):
    set_up(project, model, rules=["Sarcasm is rude too. Truly."])
    shutil.copytree(RELEASED / "looks", project.root, dirs_exist_ok=True)
    assert align(project).json["test"]["looks"] == 2
