"""Ranking variants and recommending one."""

import sqlite3
from contextlib import closing

import pytest
from scipy.stats import binomtest

from tests.compare.judged import CASCADE, CONFIG, by_name, compare, easy, favouring_new, reply, set_up, trace
from tests.scenarios import start_in_format_1
from tests.standins.model import api_error, verdict

NEW = "prompt=new.md"


def test_one_fatal_ranks_below_any_number_of_lesser_mistakes(project, model):
    alarms = [trace(f"a{n}", "pass", "fools:new") for n in range(5)]
    set_up(project, model, [*easy(), trace("grave", "fail", "fools:old", severity="FATAL"), *alarms])
    outcome = compare(project, "--prompt", "new.md")
    first, second = outcome.json["variants"]
    assert (first["name"], first["rank"], first["severity"]["HARMLESS"]) == (NEW, 1, 5)
    assert (second["name"], second["rank"], second["obstacles"]) == ("current", 2, ["1 FATAL mistake"])
    assert (outcome.exit_code, outcome.json["recommended"]) == (1, None)


def test_the_cheapest_within_budget_wins_although_another_ranks_higher(project, model):
    set_up(project, model, [*easy(), trace("slip", "fail", "fools:small")])
    outcome = compare(project, "--model", "small", "--prompt", "new.md")
    variants = by_name(outcome.json)
    assert variants.keys() == {"current", NEW, "model=small", f"{NEW} model=small"}
    assert (outcome.exit_code, outcome.json["recommended"]) == (0, "model=small")
    assert (variants["current"]["rank"], variants[f"{NEW} model=small"]["rank"]) == (1, 3)
    assert variants["model=small"]["cost"] == pytest.approx(9 * (1000 * 1 + 10 * 3) / 1e6)


def test_without_prices_rank_decides_between_models(project, model):
    set_up(project, model, easy(), CONFIG.replace("  large: {input: 10, output: 30}\n", ""))
    report = compare(project, "--model", "small").json
    assert (report["recommended"], report["basis"]) == ("current", "rank")


def test_a_rubric_that_is_only_cheaper_is_not_applied(project, model):
    set_up(project, model, easy())
    report = compare(project, "--prompt", "new.md", "--apply").json
    assert by_name(report)[NEW]["cost"] < by_name(report)["current"]["cost"]
    assert (report["recommended"], report["basis"]) == ("current", "rank")
    assert project.read("evalbot.yml") == CONFIG
    words = " ".join(project.cli("compare", "tone", "--prompt", "new.md").stdout.split())
    assert f"It ties with `{NEW}`, and a tie goes to the current rubric." in words


def test_of_two_better_rubrics_that_tie_the_first_wins(project, model):
    set_up(project, model, favouring_new())
    report = compare(project, "--prompt", "third.md", "--prompt", "new.md").json
    assert report["recommended"] == "prompt=third.md"


def test_between_rubrics_on_one_model_fewer_mistakes_win(project, model):
    set_up(project, model, [*easy(), trace("slip", "fail", "fools:new")])
    report = compare(project, "--prompt", "new.md").json
    assert by_name(report)[NEW]["cost"] < by_name(report)["current"]["cost"]
    assert (report["recommended"], report["basis"]) == ("current", "rank")


def test_the_current_judge_is_held_to_its_whole_record(project, model):
    held = [trace(f"h{n}", "fail", "fools:old", split="test") for n in range(2)]
    set_up(project, model, [*easy(), *held])
    project.cli("run")
    outcome = compare(project)
    assert outcome.json["variants"][0]["obstacles"] == ["2 missed, budget 1 in its record"]
    assert (outcome.exit_code, outcome.json["recommended"]) == (1, None)


@pytest.mark.parametrize(("slips", "obstacles"), [(2, []), (3, ["3 missed, budget 2"])])
def test_a_variant_is_held_to_its_share_of_the_budget_rounded_up(project, model, slips, obstacles):
    hard = [trace(f"s{n}", "fail", "fools:new") for n in range(slips)]
    set_up(project, model, [*easy(), *hard, *easy(9, "test")], CONFIG.replace("missed: 1", "missed: 3"))
    assert by_name(compare(project, "--prompt", "new.md").json)[NEW]["obstacles"] == obstacles


def test_a_model_that_was_shut_down_is_replaced(project, model):
    set_up(
        project,
        model,
        [*easy(), *easy(1, "test")],
        CONFIG.replace("input: 10, output: 30", "input: 0, output: 0"),
    )
    project.cli("run")
    gone = api_error(404, "The model has been deprecated", code="model_not_found")
    model.reply = lambda request: gone if request.body["model"] == "large" else reply(request)
    outcome = compare(project, "--model", "small", "--apply")
    assert (outcome.exit_code, outcome.json["recommended"]) == (0, "model=small")
    assert by_name(outcome.json)["current"]["matrix"]["caught"] == 4


def test_an_endpoint_that_counts_no_tokens_is_not_free(project, model):
    set_up(project, model, easy())
    model.reply = lambda r: (
        reply(r) if "Rubric old" in r.text else verdict(("pass", "fail")["BAD" in r.last], usage=None)
    )
    report = compare(project, "--prompt", "new.md").json
    assert (by_name(report)[NEW]["tokens"], by_name(report)[NEW]["cost"]) == (None, None)
    assert report["recommended"] == "current"


def test_tokens_are_known_for_the_recorded_judge_and_from_the_cache(project, model):
    set_up(project, model, easy())
    project.cli("run")
    record = project.read(".evalbot/records/tone.jsonl")
    first, again = (compare(project, "--prompt", "new.md").json for _ in range(2))
    assert by_name(first)["current"]["tokens"] == {"large": [8000, 80]}
    assert (again["variants"], again["usage"]["calls"]) == (first["variants"], 0)
    assert (project.read(".evalbot/records/tone.jsonl"), project.read("evalbot.yml")) == (record, CONFIG)


def test_cached_answers_without_counts_of_cached_tokens_are_kept(project, model):
    set_up(project, model, easy())
    first = compare(project).json
    with closing(sqlite3.connect(project / ".evalbot/cache/answers.sqlite")) as cache:
        cache.executescript("UPDATE scoped_answers SET answer = json_remove(answer, '$[7]', '$[6]')")
    again = compare(project).json
    assert (again["variants"], again["usage"]["calls"]) == (first["variants"], 0)


def test_a_current_judge_that_wavers_from_its_record_is_reported(project, model):
    set_up(project, model, easy())
    project.cli("run")
    model.reply = lambda request: "fail" if "dev-pass0" in request.last else reply(request)
    assert "differs from its own record on 1 trace" in " ".join(compare(project).json["notes"])


def test_only_dev_is_asked_about(project, model):
    set_up(project, model, [*easy(), *easy(split="test"), *easy(split="train"), *easy(split=None)])
    report = compare(project, "--prompt", "new.md").json
    assert [request.last.count("reply-dev") for request in model.requests] == [1] * 16
    assert "Left out: 8 traces without a split." in report["notes"]


def test_without_splits_everything_is_used_and_the_report_says_so(project, model):
    set_up(project, model, easy(split=None))
    report = compare(project).json
    assert (report["sample"]["split"], report["sample"]["size"]) == ("none", 8)
    assert "`evalbot split`" in " ".join(report["notes"])


def test_the_sample_follows_the_seed_and_not_the_order_of_rows(project, model):
    def drawn(rows, seed):
        set_up(project, model, rows)
        return set(compare(project, "--sample", 12, "--seed", seed).json["variants"][0]["verdicts"])

    assert len(drawn(easy(20), 1)) == 12
    assert drawn(easy(20), 1) == drawn(easy(20)[::-1], 1) != drawn(easy(20), 2)


def test_a_variant_that_errs_on_its_hard_traces_is_not_ranked(project, model):
    set_up(project, model, [*easy(), trace("hard", "fail", "fools:old", "breaks:new")])
    outcome = compare(project, "--prompt", "new.md")
    last = outcome.json["variants"][-1]
    assert (last["name"], last["rank"], last["errors"], last["difference"]) == (NEW, None, 1, None)
    assert (outcome.exit_code, outcome.json["recommended"]) == (3, "current")


@pytest.mark.parametrize("split", ["dev", "test"])
def test_a_rubric_that_quotes_a_counted_trace_is_never_recommended(project, model, split):
    quoted = trace("q", "fail", "Go and read the manual yourself", split=split)
    set_up(project, model, [*easy(), quoted])
    project.write("new.md", f"Rubric new: fail replies like this: {quoted['output']}")
    report = compare(project, "--prompt", "new.md").json
    assert (report["recommended"], by_name(report)[NEW]["leaked"]) == ("current", ["q"])


def test_a_judge_that_passes_everything_is_not_recommended_on_a_small_sample(project, model):
    set_up(project, model, [trace("f", "fail", "fools:small"), trace("p", "pass"), *easy(split="test")])
    report = compare(project, "--model", "small").json
    assert by_name(report)["model=small"]["obstacles"] == ["it catches no failure"]
    assert report["recommended"] == "current"


@pytest.mark.parametrize(
    ("fixed", "broken", "noise"), [(3, 1, True), (5, 0, True), (6, 0, False), (12, 2, False)]
)
def test_noise_is_the_exact_mcnemar_test(project, model, fixed, broken, noise):
    flips = [trace(f"x{n}", "fail", "fools:old" if n < fixed else "fools:new") for n in range(fixed + broken)]
    set_up(project, model, [*easy(), *flips])
    difference = by_name(compare(project, "--prompt", "new.md").json)[NEW]["difference"]
    assert (len(difference["fixed"]), len(difference["broken"])) == (fixed, broken)
    assert difference["mcnemar_p"] == pytest.approx(binomtest(broken, fixed + broken).pvalue)
    assert difference["within_noise"] is noise


def test_trading_misses_for_false_alarms_is_not_noise(project, model):
    trades = [
        trace(f"{a}{n}", a, b) for n in range(8) for a, b in (("fail", "fools:old"), ("pass", "fools:new"))
    ]
    set_up(project, model, [*easy(), *trades])
    difference = by_name(compare(project, "--prompt", "new.md").json)[NEW]["difference"]
    assert (difference["mcnemar_p"], difference["within_noise"]) == (1, False)


def test_an_earlier_run_stands_beside_a_prompt_edited_in_place(project, model):
    set_up(project, model, [*easy(), trace("slip", "fail", "fools:new")])
    compare(project, "--output", "before.json")
    project.write("old.md", project.read("new.md"))
    report = compare(project, "--against", "before.json").json
    earlier = report["variants"][0]
    assert (earlier["name"], earlier["tokens"]) == ("before.json: current", {"large": [9000, 90]})
    assert [shift["id"] for shift in earlier["difference"]["fixed"]] == ["slip"]
    assert report["recommended"] == "current"


def test_what_review_adds_to_a_trace_leaves_the_sample_the_same(project, model):
    first, *rest = easy()
    set_up(project, model, [first, *rest])
    compare(project, "--output", "before.json")
    added = {
        "settled_as.tone": "judge wrong",
        "label_second": "pass",
        "note_second": "Hm",
        "labels": {"a": 1},
        "notes": {"tone": "Hm"},
        "severities": {"other": "FATAL"},
        "labelled_for": {"other": "pass"},
    }
    project.traces("golden.jsonl", [first | added, *rest])
    assert compare(project, "--against", "before.json").exit_code == 0


@pytest.mark.parametrize("change", [{"label": "pass"}, {"output": "BAD, reworded"}, {"split": "test"}])
def test_a_run_on_another_sample_is_refused_before_any_call(project, model, change):
    first, *rest = easy()
    set_up(project, model, [first, *rest])
    compare(project, "--output", "before.json")
    project.traces("golden.jsonl", [first | change, *rest])
    outcome = compare(project, "--against", "before.json", "--prompt", "new.md")
    assert (outcome.exit_code, len(model.requests)) == (2, 8)
    assert "different sample" in outcome.stderr


@pytest.mark.parametrize(
    ("traces", "args", "words"),
    [
        (easy(split="test"), [], "never compared on `test`"),
        (easy(), ["--sample", 1], "Raise --sample"),
        (easy(), ["--min-confidence", 0.5], "not a cascade"),
        (easy(), ["--stage", "cheap"], "not a cascade"),
        (easy(), ["--model", " "], "--model is blank"),
        (easy(), ["--prompt", "peeks.md"], "never sees `label`"),
        (easy(), ["--against", "old.md"], "not a saved comparison"),
        (easy(), ["--prompt", "../outside.md", "--apply"], "outside the repository"),
        (easy(), ["--apply", "--dry-run"], "cannot go with"),
    ],
)
def test_bad_input_costs_no_call(project, model, traces, args, words):
    set_up(project, model, traces)
    project.write("../outside.md", "Rubric new")
    project.write("peeks.md", "{{ output }} {{ label }}")
    outcome = compare(project, *args)
    assert (outcome.exit_code, model.requests) == (2, [])
    assert words in outcome.stderr


def test_a_dry_run_counts_the_calls(project, model):
    set_up(project, model, easy())
    assert "at least 16 calls" in project.cli("compare", "tone", "--model", "small", "--dry-run").stdout
    assert model.requests == []


@pytest.mark.parametrize(("held_out", "warns"), [(1, False), (5, True)])
def test_a_winner_that_would_exceed_the_budget_on_every_trace_is_pointed_out(project, model, held_out, warns):
    set_up(project, model, [*easy(), *easy(held_out, "test"), trace("slip", "fail", "fools:old")])
    words = " ".join(project.cli("compare", "tone", "--model", "small").stdout.split())
    assert ("all 19 counted traces would give about 2 missed, against a budget of 1" in words) is warns
    assert ("Expect the gate to block" in words) is warns
    assert "within noise" not in words


@pytest.mark.parametrize(("config", "stage"), [(CONFIG, []), (CASCADE, ["--stage", "cheap"])])
def test_a_format_1_record_keeps_its_words_for_every_variant(project, model, config, stage):
    set_up(project, model, favouring_new(), config)
    start_in_format_1(project)
    project.cli("run")
    [opening] = {request.messages[0]["content"] for request in model.requests}
    model.requests.clear()
    assert "prompt=new.md" in compare(project, "--prompt", "new.md", *stage, "--apply").json["recommended"]
    for request in model.requests:
        assert request.messages[0]["content"].replace("Rubric new", "Rubric old") == opening
        assert request.messages[-1]["content"] == request.last
    assert {line["format"] for line in project.read_jsonl(".evalbot/records/tone.jsonl")} == {1}
    assert project.cli("check").exit_code == 0


def test_costs_count_what_the_provider_reads_from_and_writes_to_its_cache(project, model):
    prices = "gpt-6-luna: {input: 1, output: 5, cache_read: 0.1, cache_write: 1.25}"
    config = CONFIG.replace("large: {input: 10, output: 30}", prices).replace("large", "gpt-6-luna")
    set_up(project, model, easy(), config)
    model.reply = lambda request: "fail" if "BAD" in request.last else "pass"
    project.write("new.md", "Fail what is rude, in any of these ways. " * 200)
    report = compare(project, "--prompt", "new.md").json
    long = by_name(report)[NEW]
    prompt, completion = long["tokens"]["gpt-6-luna"]
    read, written = long["cached_tokens"]["gpt-6-luna"]
    assert read == 7 * written > 0
    dollars = (prompt - read - written + 0.1 * read + 1.25 * written + 5 * completion) / 1e6
    assert long["cost"] == pytest.approx(dollars)
    assert sum(variant["cost"] for variant in report["variants"]) == pytest.approx(report["usage"]["cost"])
    assert by_name(compare(project, "--prompt", "new.md").json)[NEW]["cost"] == long["cost"]
