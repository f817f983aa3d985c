"""The product's checks hold for `evalbot trial` as they do for `--traces`."""

import json

import pytest

from tests.product.test_admission import ANSWERS, ASKS, CALLS, RESULT
from tests.trial.shop import FINE, GOLDEN, MODEL, RULE, Shop, failing, kinds


@pytest.fixture
def shop(project):
    return Shop(project)


def polite(judges=RULE, **keys):
    return {"polite": judges["polite"] | keys}


def acceptances(outcome):
    return [
        f"--accept={each['acceptance']['code']}" for each in outcome.json["findings"] if each["acceptance"]
    ]


def printing(*messages):
    return f"echo '{json.dumps({'messages': messages})}'"


@pytest.mark.parametrize("script", ["exit 1", "true", printing(ASKS), printing(ASKS, CALLS)])
def test_a_product_that_breaks_off_on_its_failing_cases_is_not_better(shop, script):
    shop.start(f"case $id in c[0-7]) echo BAD;; *) {printing(ASKS, CALLS, RESULT, ANSWERS)};; esac", cases=20)
    shop.script(f"case $id in c[0-7]) {script};; *) {FINE};; esac")
    outcome = shop.against_main()
    assert (outcome.exit_code, kinds(outcome)[0]) == (1, "unfinished")
    assert outcome.json["traces"]["against_base"][0]["interval"][1] >= 0


def test_an_accepted_fatal_outlasts_other_trials_of_the_same_change(shop, project, model):
    shop.start(judges=polite(MODEL, severity="FATAL"))
    shop.script(failing("c3"))
    blocked = shop.against_main()
    assert "product_fatal" in kinds(blocked)
    calls = len(model.requests)
    assert (shop.against_main().runs, len(model.requests)) == (0, calls)

    project.commit()
    project.switch("main")
    project.write("app/other.txt", "Another change to the product.")
    project.commit()
    project.switch("change")
    project.git("rebase", "main")
    again = shop.against_main(*acceptances(blocked))
    assert (again.exit_code, bool(again.runs)) == (0, True)
    shop.script(failing("c3", "BAD in another way, $$"))
    assert shop.against_main(*acceptances(blocked)).exit_code == 1


def test_one_code_accepts_a_case_that_is_both_fatal_and_broken(shop):
    shop.start(judges={"polite": RULE["polite"] | {"severity": "FATAL"}}, cases=8, trials=2)
    shop.script(failing("c1"))
    findings = shop.against_main().json["findings"]
    assert [finding["kind"] for finding in findings] == ["product_fatal"]
    assert shop.against_main("--accept", findings[0]["acceptance"]["code"]).exit_code == 0


def test_an_accepted_regression_outlasts_other_trials_of_the_same_change(shop, project):
    shop.start()
    shop.script(failing("c[0-7]"))
    blocked = shop.against_main()
    assert kinds(blocked)[0] == "regression"
    project.git("clean", "-fdxq")
    again = shop.against_main(*acceptances(blocked))
    assert (again.exit_code, bool(again.runs)) == (0, True)


def test_known_failures_let_an_improvement_and_a_new_case_through(shop):
    shop.start(failing("c[0-4]"), judges=polite(severity="FATAL", known_failures=True))
    shop.script(failing("c0|c10"))
    shop.cases(11)
    outcome = shop.against_main()
    assert (outcome.exit_code, {each["case"] for each in outcome.json["traces"]["failures"]}) == (
        0,
        {"c0", "c10"},
    )


@pytest.mark.parametrize(("limit", "exit_code"), [(2, 0), (1, 1)])
def test_limits_apply_to_an_average_round(shop, limit, exit_code):
    shop.start(failing("c[01]"))
    shop.configure(top={"limits": {"RISKY": limit}})
    assert shop.trial().exit_code == exit_code


def test_a_word_renamed_in_the_product_and_its_rule_is_not_better(shop):
    def rule(word):
        return {"polite": {"severity": "RISKY", "rule": {"must_match": word}}}

    shop.script(FINE)
    shop.cases(20)
    shop.configure(rule("Fine"))
    shop.project.commit()
    shop.project.branch("change")
    shop.configure(rule("Good"))
    shop.script("case $id in c[0-7]) echo Bad;; *) echo Good;; esac")
    assert "changed_judge" in kinds(shop.against_main())


def test_an_inherited_judge_that_is_over_budget_still_compares(shop, project):
    shop.start()
    project.switch("main")
    project.traces(
        "golden.jsonl", [*GOLDEN, {"id": "missed", "input": "Hi", "output": "Rude", "label": "fail"}]
    )
    shop.configure(polite(golden="golden.jsonl"))
    project.commit()
    project.branch("later")
    shop.script('echo "Still fine, $$"')
    assert shop.against_main().exit_code == 0


def test_a_broken_case_is_listed_though_the_rate_is_within_noise(shop, project):
    shop.start(failing("c0"))
    shop.script(failing("c3"))
    comment = project.cli("trial", "--base=main", "--format=markdown").stdout
    assert "within noise" in comment and "1 newly failing" in comment
