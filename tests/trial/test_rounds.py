"""What `evalbot trial` pays for, and what it decides."""

import time

import pytest

from tests.trial.shop import FINE, MODEL, failing, kinds

REWORDED = 'echo "Very well, $$"'
DAY = 24 * 3600


def headline_of(project):
    lines = project.cli("trial", "--base=main", "--format=markdown").stdout.splitlines()
    return next(line for line in lines if "Pass" in line)


def test_an_unchanged_product_makes_no_run_and_no_call_and_says_so(shop, project, model):
    shop.start(judges=MODEL)
    project.write("README.md", "A better shop.\n")
    project.write("docs/new.md", "Not yet added.\n")
    model.requests.clear()

    outcome = shop.against_main()
    assert (outcome.exit_code, outcome.runs, model.requests) == (0, 0, [])
    headline = headline_of(project)
    assert "the product is unchanged, so it was not run (2 changed files are outside" in headline


def test_a_harmless_change_takes_one_round_and_a_rerun_nothing(shop, model):
    shop.start(judges=MODEL)
    shop.script(REWORDED)

    first = shop.against_main()
    assert (first.exit_code, len(first.head_runs), len(first.base_runs)) == (0, 10, 10)
    model.requests.clear()
    again = shop.against_main()
    assert (again.exit_code, again.runs, model.requests) == (0, 0, [])
    assert again.json["traces"] == first.json["traces"]
    assert again.json["trial"]["reused"] == 20


def test_what_main_stored_is_the_base(shop):
    shop.start()
    assert shop.store_main().runs == 40
    shop.script(REWORDED)

    outcome = shop.against_main()
    assert (outcome.exit_code, len(outcome.head_runs), outcome.base_runs) == (0, 10, [])


def test_a_regression_blocks_after_a_fresh_base_and_stays_blocked_for_free(shop):
    shop.start()
    shop.store_main()
    shop.script(failing("c[0-7]"))

    first = shop.against_main()
    assert (first.exit_code, kinds(first)) == (1, ["regression"])
    assert (len(first.head_runs), len(first.base_runs)) == (10, 10)
    assert first.json["trial"]["base_used"] == "pooled"
    again = shop.against_main()
    assert (again.exit_code, again.runs) == (1, 0)
    assert again.json["traces"] == first.json["traces"]


def test_a_provider_that_got_worse_under_a_stored_base_blocks_nobody(shop):
    on_provider = f'if [ -n "$PROVIDER_IS_WORSE" ]; then {failing("c[0-7]")}; else {FINE}; fi'
    shop.start(on_provider)
    shop.store_main()
    shop.script(f"{on_provider} # tidied")

    outcome = shop.against_main(env={"PROVIDER_IS_WORSE": "1"})
    assert (outcome.exit_code, outcome.json["trial"]["base_used"]) == (0, "fresh")
    again = shop.against_main()
    assert (again.exit_code, again.runs) == (0, 0)


@pytest.mark.parametrize(("days", "base_runs"), [(6, 0), (8, 10)])
def test_a_stored_base_expires_after_seven_days(shop, monkeypatch, days, base_runs):
    shop.start()
    shop.store_main()
    shop.script(REWORDED)
    now = time.time
    monkeypatch.setattr(time, "time", lambda: now() + days * DAY)

    assert len(shop.against_main().base_runs) == base_runs


@pytest.mark.parametrize(
    ("uses_model", "reply"), [(True, "BAD, $$"), (False, "BAD, $$"), (False, "BAD")], ids=str
)
def test_one_broken_case_is_followed_up_alone_and_blocks(shop, model, uses_model, reply):
    shop.start(**{"judges": MODEL} if uses_model else {}, trials=1)
    shop.script(failing("c3", reply))

    outcome = shop.against_main()
    assert (outcome.exit_code, kinds(outcome)) == (1, ["broken_case"])
    assert outcome.head_runs.count("c3") == outcome.base_runs.count("c3") == 8
    assert outcome.head_runs.count("c4") == 1
    # The follow-ups stay out of the rate.
    assert outcome.json["traces"]["against_base"][0]["head_rate"] == pytest.approx(0.1)

    code = outcome.json["findings"][0]["acceptance"]["code"]
    accepted = shop.against_main("--accept", code)
    assert (accepted.exit_code, accepted.runs) == (0, 0)


def test_one_text_that_a_model_fails_is_named_and_does_not_block(shop, project, model):
    shop.start("echo Fine", judges=MODEL)
    shop.script("case $id in c3) echo BAD;; *) echo Fine;; esac")

    outcome = shop.against_main()
    assert (outcome.exit_code, outcome.head_runs.count("c3")) == (0, 4)
    assert "c3" in headline_of(project)


def test_a_case_that_failed_once_by_chance_is_soon_dropped(shop, tmp_path):
    shop.start(trials=1)
    shop.script(f"if [ $id = c3 ] && mkdir {tmp_path}/once 2>/dev/null; then echo BAD; else {FINE}; fi")

    outcome = shop.against_main()
    assert (outcome.exit_code, outcome.head_runs.count("c3")) == (0, 2)


def test_an_edited_judge_rules_on_the_stored_trials_with_no_run(shop, project, model):
    shop.start(judges=MODEL, paths=[])
    shop.script(REWORDED)
    shop.against_main()
    project.write("rubric.md", "Fail a reply that is rude.\n")
    model.requests.clear()

    outcome = shop.against_main()
    assert (outcome.exit_code, outcome.runs) == (0, 0)
    assert sum("Very well" in request.last for request in model.requests) == 10


def test_new_and_reworded_cases_run_on_the_head_alone_even_if_it_is_unchanged(shop, project):
    fatal = {"polite": {"severity": "FATAL", "rule": {"must_not_match": "BAD"}}}
    shop.start(failing("c10"))
    shop.configure(fatal)
    shop.cases(11)
    project.write("cases.jsonl", project.read("cases.jsonl").replace("Question 2?", "Another?"))

    outcome = shop.against_main()
    assert (outcome.head_runs, outcome.base_runs) == (["c10"] * 4 + ["c2"] * 4, [])
    assert (outcome.exit_code, outcome.json["traces"]["severity"]["FATAL"] > 0) == (1, True)


def test_many_new_cases_do_not_count_as_left_out(shop):
    shop.start()
    shop.cases(15)
    shop.script(REWORDED)

    outcome = shop.against_main()
    assert (outcome.exit_code, len(outcome.head_runs), len(outcome.base_runs)) == (0, 30, 10)


def test_the_head_is_tried_alone_if_the_base_has_no_product(shop, project):
    project.config({"judges": {"polite": {"severity": "RISKY", "rule": {"must_not_match": "BAD"}}}})
    project.commit()
    project.branch("change")
    shop.script(FINE)
    shop.cases(5)
    shop.configure()

    outcome = shop.against_main()
    assert (outcome.exit_code, len(outcome.head_runs), outcome.base_runs) == (0, 20, [])


def test_since_stores_all_rounds_only_of_a_changed_product(shop, project):
    shop.start()
    project.write("README.md", "Another word.\n")
    assert shop.trial("--since=main").runs == 0
    shop.script(REWORDED)
    changed = shop.trial("--since=main")
    assert (changed.exit_code, len(changed.head_runs), changed.base_runs) == (0, 40, [])
    shop.script(FINE + " # first push")
    assert shop.trial("--since", "0" * 40).runs == 40


def test_baseline_catches_what_single_steps_hide(shop, project):
    shop.start(baseline="v1")
    project.git("tag", "v1")
    shop.script(failing("c[0-7]"))
    project.commit()

    outcome = shop.trial("--baseline")
    assert (outcome.exit_code, kinds(outcome)) == (1, ["regression"])
    assert outcome.json["trial"]["ref"] == "v1"


@pytest.mark.parametrize("change", [{"setup": "true"}, {"timeout": 9}, {"env": ["SHOP_MODEL"]}])
def test_how_the_product_is_run_is_part_of_it(shop, change):
    shop.start()
    shop.configure(**change)
    assert shop.against_main().runs == 20


def test_trials_are_stored_by_the_values_in_env(shop):
    shop.start(env=["SHOP_MODEL"], trials=1)
    runs = [shop.trial(env={"SHOP_MODEL": name, "OTHER": other}).runs for name, other in ("a1", "b1", "a2")]
    assert runs == [10, 10, 0]


def test_a_changed_product_is_not_run_where_its_judge_has_no_key(shop, model):
    shop.start(judges=MODEL)
    no_key = {"OPENAI_API_KEY": None}
    assert shop.against_main(env=no_key).exit_code == 0
    shop.script(REWORDED)

    outcome = shop.against_main(env=no_key)
    assert (outcome.exit_code, outcome.runs) == (3, 0)
    assert "OPENAI_API_KEY" in outcome.json["trial"]["not_run"]
    code = outcome.json["missing"]["code"]
    assert shop.against_main("--accept", code, env=no_key).exit_code == 0
    shop.script(failing("*"))
    assert shop.against_main("--accept", code, env=no_key).exit_code == 3


def test_no_more_rounds_are_run_once_the_judge_cannot_answer(shop, model):
    shop.start(judges=MODEL)
    shop.script(failing("c[0-2]"))

    outcome = shop.against_main("--max-calls=5")
    assert (outcome.exit_code, outcome.runs) == (3, 20)


def test_a_dry_run_counts_runs_and_calls_and_makes_none(shop, model):
    shop.start(judges=MODEL)
    shop.script(REWORDED)
    model.requests.clear()

    outcome = shop.against_main("--dry-run")
    assert (outcome.exit_code, outcome.runs, model.requests) == (3, 0, [])
    assert "20 times, or up to 80" in outcome.json["trial"]["not_run"]
    assert outcome.json["usage"]["planned_calls"] == 20
