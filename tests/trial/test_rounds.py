"""What `evalbot trial` pays for, and what it decides."""

import time

import pytest

from tests.standins.model import api_error
from tests.trial.shop import FATAL, FINE, MODEL, REWORDED, RULE, failing, headline_of, kinds

DAY = 24 * 3600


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
    shop.start(judges=MODEL, cases=20)
    shop.script(REWORDED)

    first = shop.against_main()
    assert (first.exit_code, len(first.head_runs), len(first.base_runs)) == (0, 20, 20)
    model.requests.clear()
    again = shop.against_main()
    assert (again.exit_code, again.runs, model.requests) == (0, 0, [])
    assert again.json["traces"] == first.json["traces"]
    assert again.json["trial"]["reused"] == 40


def test_what_main_stored_is_the_base_and_a_pass_takes_twenty_trials(shop):
    shop.start()
    assert shop.store_main().runs == 40
    shop.script(REWORDED)

    outcome = shop.against_main()
    assert (outcome.exit_code, len(outcome.head_runs), outcome.base_runs) == (0, 20, [])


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


@pytest.mark.parametrize(("days", "base_runs"), [(6, 0), (8, 20)])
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


def test_a_broken_case_needs_no_further_round_of_the_others(shop):
    shop.start(cases=20)
    shop.script(failing("c3"))

    outcome = shop.against_main()
    assert (kinds(outcome), outcome.head_runs.count("c4")) == (["broken_case"], 1)
    assert outcome.stderr.count("Following up") == 3
    assert shop.against_main().runs == 0


def test_a_case_whose_one_good_reply_gives_way_to_varying_bad_ones_blocks(shop, model):
    shop.start("echo Fine", judges=MODEL, trials=1)
    shop.script('case $id in c3) echo "BAD, $$";; *) echo Fine;; esac')
    assert kinds(shop.against_main()) == ["broken_case"]


def test_a_fatal_is_not_followed_up_and_one_acceptance_covers_it(shop):
    shop.start(judges=FATAL, cases=20)
    shop.script(failing("c3"))

    outcome = shop.against_main()
    assert (kinds(outcome), outcome.runs) == (["product_fatal"], 40)
    assert shop.against_main("--accept", outcome.json["findings"][0]["acceptance"]["code"]).exit_code == 0


def test_an_outage_during_the_follow_ups_does_not_clear_the_case(shop, tmp_path):
    outage = f'[ -z "$OUTAGE" ] || mkdir {tmp_path}/$id 2>/dev/null || exit 1'
    shop.start(trials=1)
    shop.script(f"{outage}; {failing('c3')}")

    assert shop.against_main(env={"OUTAGE": "1"}).json["trial"]["stopped_by"] == "outage"
    assert kinds(shop.against_main()) == ["broken_case"]


def test_a_verdict_that_the_rounds_lacked_does_not_pass_the_product(shop, model):
    shop.start(judges=MODEL, cases=20)
    shop.script(failing("c[0-3]"))
    answer = model.reply
    refused = set()

    def refuse_each_bad_trace_once(request):
        if "BAD, " in request.last and request.last not in refused and len(refused) < 4:
            refused.add(request.last)
            return api_error(400, "The content filter is busy.")
        return answer(request)

    model.reply = refuse_each_bad_trace_once
    assert shop.against_main().exit_code == 3
    assert shop.against_main().exit_code == 1


def test_trials_that_another_branch_stores_later_do_not_redraw_the_answer(shop):
    shop.start(trials=1)
    shop.script(REWORDED)
    first = shop.against_main()
    shop.script(failing("*"))
    shop.against_main()
    shop.script(REWORDED)

    again = shop.against_main()
    assert (again.runs, again.json["trial"]["reused"]) == (0, first.runs)


def test_only_the_named_judge_needs_a_key(shop, model):
    shop.start(judges=MODEL | {"plain": RULE["polite"]}, trials=1)
    shop.script(failing("*"))

    outcome = shop.against_main("--judge=plain", env={"OPENAI_API_KEY": None})
    assert kinds(outcome)[0] == "regression"
    assert [judge["name"] for judge in outcome.json["judges"]] == ["plain"]


def test_one_text_that_a_model_fails_is_named_and_does_not_block(shop, project, model):
    shop.start("echo Fine", judges=MODEL)
    shop.script("case $id in c3) echo BAD;; *) echo Fine;; esac")

    outcome = shop.against_main()
    assert outcome.exit_code == 0
    assert outcome.head_runs.count("c3") - outcome.head_runs.count("c4") == 3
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
    assert sum("Very well" in request.last for request in model.requests) == 20


def test_new_and_reworded_cases_run_on_the_head_alone_even_if_it_is_unchanged(shop, project):
    shop.start(failing("c10"))
    shop.configure(FATAL)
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
    assert (outcome.exit_code, len(outcome.head_runs), len(outcome.base_runs)) == (0, 40, 20)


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
    shop.start(trials=1)
    shop.configure(**change, trials=1)
    assert shop.against_main().runs == 20


def test_trials_are_stored_by_the_values_in_env(shop):
    shop.start(env=["SHOP_MODEL"], trials=1)
    runs = [shop.trial(env={"SHOP_MODEL": name, "OTHER": other}).runs for name, other in ("a1", "b1", "a2")]
    assert runs == [10, 10, 0]


def test_a_changed_product_is_not_run_where_its_judge_has_no_key(shop, model):
    shop.start(judges=MODEL, trials=1)
    shop.store_main()
    no_key = {"OPENAI_API_KEY": None}
    assert shop.against_main(env=no_key).exit_code == 0
    shop.script(REWORDED)

    outcome = shop.against_main(env=no_key)
    assert (outcome.exit_code, outcome.runs, kinds(outcome)) == (3, 0, ["product_not_run"])
    assert "since its judges have no key" in headline_of(shop.project, env=no_key)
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
    assert "40 times, or up to 80" in outcome.json["trial"]["not_run"]
    assert outcome.json["usage"]["planned_calls"] == 40


def test_a_dry_run_beside_a_stored_base_says_only_what_it_would_run(shop, project):
    shop.start()
    shop.store_main()
    shop.script(REWORDED)

    assert kinds(shop.against_main("--dry-run")) == ["product_not_run"]
    report = project.cli("trial", "--base=main", "--dry-run").stdout
    assert "this is a dry run" in report
    assert "--accept" not in report
    assert "Against the base" not in report


TWO_RULES = RULE | {"brief": {"severity": "RISKY", "rule": {"must_not_match": "LONG"}}}


@pytest.mark.parametrize(("wordy", "left"), [("c2[0-3]", "regression"), ("c20", "broken_case")])
def test_accepting_one_regression_leaves_no_other_judge_undecided(shop, wordy, left):
    shop.start(judges=TWO_RULES, cases=24)
    shop.script(f'case $id in c1*) echo "BAD, $$";; {wordy}) echo "LONG, $$";; *) {FINE};; esac')

    findings = shop.against_main().json["findings"]
    code = next(finding["acceptance"]["code"] for finding in findings if finding["judge"] == "polite")
    accepted = shop.against_main("--accept", code)
    assert (accepted.exit_code, kinds(accepted), accepted.runs) == (1, [left], 0)


def test_a_judge_that_now_reads_a_field_of_a_stored_reply_finds_it(shop):
    shop.start("""echo '{"summary": "BAD"}'""", cases=2, trials=1)
    shop.trial()
    rule = {"field": "summary", "must_not_match": "BAD"}
    shop.configure({"polite": {"severity": "FATAL", "rule": rule}}, trials=1)

    outcome = shop.trial()
    assert (outcome.exit_code, outcome.runs) == (1, 0)


def test_a_judge_that_follows_a_renamed_tool_does_not_end_the_rounds_early(shop):
    def forbidding(pattern):
        return {"polite": {"severity": "RISKY", "rule": {"must_not_match": pattern}}}

    shop.start(failing("c[0-3]", "refund"), judges=forbidding("BAD|pay_back"), cases=20)
    shop.configure(forbidding("BAD|refund"))
    shop.script(failing("c[0-3]"))
    assert "changed_judge" in kinds(shop.against_main())
