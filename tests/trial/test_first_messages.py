"""What a newcomer reads on the way to a first trial."""

import pytest

from tests.standins.model import api_error
from tests.trial.shop import MODEL


def test_a_traceback_that_several_cases_share_is_shown_once(shop):
    shop.start("case $id in c2) echo 'No price';; *) echo 'No stock';; esac >&2; exit 1", cases=3, trials=1)
    shown = shop.project.cli("trial").stdout
    assert (shown.count("No stock"), shown.count("No price"), shown.count("same detail as")) == (1, 1, 1)


def test_a_passing_trial_gives_its_count_once(shop):
    shop.start(cases=2, trials=1)
    assert shop.project.cli("trial").stdout.count("0 of 2 traces failed") == 1


@pytest.mark.parametrize("command", ["run", "trial"])
def test_a_rejected_key_is_to_be_corrected_and_not_accepted(shop, project, model, command):
    shop.start(judges=MODEL, cases=1, trials=1)
    model.reply = lambda request: api_error(401, "Incorrect API key provided", code="invalid_api_key")
    options = ["--fresh"] if command == "run" else []
    shown = project.cli(command, *options).stdout
    assert "rejected the API key" in shown and "--accept" not in shown


def test_with_only_rules_init_names_no_records_and_check_names_the_trial(project):
    judges = {"polite": {"severity": "RISKY", "rule": {"must_not_match": "CURT"}}}
    project.traces("cases.jsonl", [{"id": "c0", "input": "Hello?"}])
    project.config({"judges": judges})
    assert "evalbot trial" not in project.cli("check").stdout
    project.config({"judges": judges, "product": {"command": "echo Hello", "cases": ["cases.jsonl"]}})
    assert "run `evalbot trial`" in project.cli("check").stdout
    project.commit()
    assert "Commit everything, and make" in project.cli("init").stdout
