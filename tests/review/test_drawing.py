"""`evalbot draw`, and what the gate and the monitor make of the labels that its queue gets."""

import csv
from collections import Counter
from dataclasses import replace
from random import Random
from statistics import mean

import pytest

from evalbot.files.editing import append_rows
from evalbot.gate.budgets import fair_sample, matrix_of
from evalbot.gate.evidence import Evidence
from evalbot.review import drawing
from evalbot.review.options import ReviewOptions
from evalbot.review.store import TraceStore
from evalbot.stats.binomial import upper_bound
from evalbot.stats.prevalence import Accuracy, beats_chance, corrected_interval
from tests.review.client import CONFIG, declare, trace

LLM = "judges:\n  curt: {severity: RISKY, golden: golden.jsonl, prompt: curt.md, model: m, repeats: 3}\n"


def pool(size=90, flagged=9):
    return [trace(f"t{n}", judged="fail" if n < flagged else "pass") for n in range(size)]


def marks(project, name="golden.jsonl"):
    return {row["id"]: row.get("drawn") for row in project.read_jsonl(name)}


def uniform(project):
    return {id for id, mark in marks(project).items() if mark and mark["by"] == "uniform"}


def test_flagged_traces_come_first_among_uniform_draws(project, review):
    declare(project, trace("old", "pass"), *pool())
    assert "30 drawn uniformly" in project.cli("draw").stdout
    app, drawn = review(), marks(project)
    queue = app.queue("drawn")
    reasons = [drawn[id].get("why", "uniform") for id in queue]
    picked = [why for why in reasons if why != "uniform"]
    assert picked == sorted(picked, key="flagged rest".index)
    assert set(reasons[:12]) >= {"uniform", "flagged"}
    assert drawn["old"] is None
    assert app.queue("unlabelled")[:30] == [id for id in queue if id in uniform(project)]


def test_no_verdict_changes_the_uniform_draws_and_no_later_run_does(project):
    declare(project, *pool(flagged=0))
    project.cli("draw")
    first = uniform(project)
    declare(project, *pool(flagged=45))
    project.cli("draw")
    assert uniform(project) == first
    project.cli("draw", "--seed", 7)
    assert uniform(project) == first


def test_split_repeats_and_unseen_tools_are_worth_a_label(project, model):
    calling = [{"role": "assistant", "tool_calls": [{"function": {"name": "refund", "arguments": "{}"}}]}]
    rows = [trace(f"odd{n}", output=f"UNSURE {n}") for n in range(6)]
    rows += [trace(f"new{n}", messages=calling) for n in range(6)]
    declare(project, trace("seen", "pass"), *rows, *pool(6), config=LLM)
    project.write("curt.md", "Is it curt?")
    asked = Counter()

    def reply(request):
        asked[request.last] += 1
        return "fail" if "UNSURE" in request.last and asked[request.last] == 1 else "pass"

    model.reply = reply
    project.cli("draw", "--concurrency", 1)
    reasons = {(id[:3], mark["why"]) for id, mark in marks(project).items() if mark and "why" in mark}
    assert {("odd", "split"), ("new", "new kind")} <= reasons
    assert len(asked) == 12


@pytest.mark.parametrize(("args", "exit_code"), [(["--dry-run"], 0), (["--max-calls", 2], 3)])
def test_without_every_verdict_nothing_is_written(project, model, args, exit_code):
    declare(project, *pool(9), config=LLM)
    project.write("curt.md", "Is it curt?")
    assert project.cli("draw", *args).exit_code == exit_code
    assert not any(marks(project).values())


@pytest.mark.parametrize(("blank", "exit_code"), [(6, 0), (12, 3)])
def test_traces_with_no_verdict_are_reported(project, blank, exit_code):
    declare(project, *(row | {"judged": ""} if at < blank else row for at, row in enumerate(pool(12))))
    outcome = project.cli("draw")
    assert (outcome.exit_code, any(marks(project).values())) == (exit_code, not exit_code)
    assert "`curt` gave no verdict on" in outcome.stderr


def test_a_new_file_is_drawn_for_every_judge_and_opens_for_them(project, review):
    declare(project, trace("old"), config=CONFIG + "    label: [one, two]\n")
    project.traces("new.jsonl", pool(9))
    assert "Ordered 6 traces" in project.cli("draw", "new.jsonl", "--size", 6).stdout
    app = review("new.jsonl", "--rater", "one")
    assert (app.judges, len(app.queue("drawn"))) == (["curt"], 6)


def labelled(drawn):
    """The judge catches the failures that it picked, and misses two of three others."""
    rows = [trace(f"picked{n}", "fail", "fail") | drawn("verdict") for n in range(30)]
    rows += [trace(f"u{n}", "fail", "pass" if n else "fail") | drawn("uniform") for n in range(3)]
    return [*rows, trace("clean", "pass") | drawn("uniform")]


def bound(project):
    (judge,) = project.cli("check", "--format", "json").json["judges"]
    assert judge["matrix"]["caught"] == 31
    return judge["missed"]["rate_at_most"]


@pytest.mark.parametrize("name", ["g.jsonl", "g.json", "g.csv", "g.tsv", "g.xlsx"])
@pytest.mark.parametrize(
    "drawn",
    [lambda by: {"drawn": {"by": by}}, lambda by: {"drawn.by": by}, lambda by: {"Drawn": by}],
    ids=["object", "dotted", "word"],
)
def test_the_bound_uses_only_uniform_draws_in_every_format(project, name, drawn):
    project.write(name, append_rows(b"", name, labelled(drawn)))
    project.config(CONFIG.replace("golden.jsonl", name))
    assert bound(project) == pytest.approx(upper_bound(2, 3))


@pytest.mark.parametrize(
    "source",
    [(), ("golden.jsonl", "--reference=label", "--judge=judged", "--scale=fail,pass", "--fail=fail")],
)
@pytest.mark.parametrize(("size", "caught"), [(34, 31), (35, 1)])
def test_calibrate_counts_traces_that_a_verdict_picked_only_in_a_finished_pool(project, source, size, caught):
    declare(project, *labelled(lambda by: {"drawn": {"by": by, "pool": "p", "of": size}}))
    report = project.cli("calibrate", *source, "--format", "json").json
    (judge,) = report["judges"]
    assert judge["cut"]["matrix"] == {"caught": caught, "missed": 2, "false_alarms": 0, "cleared": 1}
    assert (judge["separation"], judge["notes"]) == (pytest.approx(caught / (caught + 2)), [])
    assert any("verdict picked them for labelling (30)" in note for note in report["notes"]) == (caught == 1)


@pytest.mark.parametrize("source", [(), ("golden.jsonl", "--reference=label", "--judge=judged")])
def test_calibrate_refuses_labels_that_verdicts_picked_every_one_of(project, source):
    declare(project, *labelled(lambda by: {"drawn": {"by": "verdict"}}))
    outcome = project.cli("calibrate", *source)
    assert outcome.exit_code == 2
    assert "was drawn by a judge's verdict" in outcome.stderr


@pytest.mark.parametrize(("size", "failures"), [(34, 33), (35, 3)])
def test_a_pool_counts_whole_only_once_all_of_it_is_labelled(project, size, failures):
    declare(project, *labelled(lambda by: {"drawn": {"by": by, "pool": "p", "of": size}}))
    assert bound(project) == pytest.approx(upper_bound(2, failures))


@pytest.mark.parametrize(
    ("missed", "words"),
    [
        (0, "up to 14%. Getting under 10% takes 9 more failures, all caught: about 45 more labels drawn at"),
        (5, "Only a better judge"),
    ],
)
def test_the_page_says_how_many_labels_drawn_how_bring_the_bound_under_a_tenth(
    project, review, missed, words
):
    rows = [trace(f"f{n}", "fail", "pass" if n < missed else "fail") for n in range(20)]
    rows += [trace(f"picked{n}", "fail", "fail", drawn={"by": "verdict"}) for n in range(30)]
    declare(project, *rows, *(trace(f"p{n}", "pass") for n in range(80)))
    assert words in review().call("overview")["progress"]["bounds"][0]["text"]


def simulate(project, rows, readings, trials):
    """Labels the start of the queue from each row's `truth`, once for each seed. `-s` shows the figures."""
    judge = {"severity": "RISKY", "golden": "golden.jsonl"}
    project.config({"judges": {name: judge | {"verdict": name} for name in ("first", "second")}})
    project.traces("golden.jsonl", rows)
    snapshot = TraceStore(ReviewOptions(project / "evalbot.yml")).snapshot()
    outcomes = {key: slot.criterion.verdict(slot.trace) for key, slot in snapshot.slots.items()}
    truth = {row["id"]: row["truth"] for row in rows}
    failures = [id for id in truth if truth[id] == "fail"]
    figures = {}

    def note(name, value):
        figures.setdefault(name, []).append(value)

    for seed in range(trials):
        random = Random(seed)
        queue = drawing.ranked(snapshot, drawing.take_pool(snapshot, None, seed), outcomes, seed)
        for name, order in {"queue": list(queue), "random": random.sample(list(truth), len(truth))}.items():
            note(f"readings, {name}", [at for at, id in enumerate(order, 1) if truth[id] == "fail"][19])
        for criterion in snapshot.scope.criteria:
            verdicts = {id: outcomes[criterion.name, id] for id in truth}
            read = [(snapshot.slot((criterion.name, id)).trace, queue[id]) for id in list(queue)[:readings]]
            traces = [replace(t, label=truth[t.id], fields={"drawn": mark}) for t, mark in read]
            evidence = Evidence(
                criterion.name, criterion.config, traces, {t.id: verdicts[t.id] for t in traces}, dict
            )
            miss_rate = mean(verdicts[id].verdict == "pass" for id in failures)
            flagged = sum(verdicts[id].verdict == "fail" for id in random.choices(list(truth), k=1000))
            for how, cells in {"": fair_sample(evidence).cells, "naive ": evidence.cells.values()}.items():
                matrix = matrix_of(cells)
                note(
                    f"{how}bound covers, {criterion.name}",
                    (upper_bound(matrix.missed, matrix.failures) or 1) >= miss_rate,
                )
                accuracy = Accuracy(**matrix.model_dump())
                if matrix.failures and beats_chance(accuracy):
                    low, high = corrected_interval(flagged, 1000, accuracy)
                    note(f"{how}interval covers, {criterion.name}", low <= len(failures) / len(truth) <= high)
    for name, values in figures.items():
        print(
            f"{name}: mean {mean(values):.3f}, from {min(values)} to {max(values)}, in {len(values)} trials"
        )
    return {name: mean(values) for name, values in figures.items()}


def test_the_bound_and_the_interval_cover_where_counting_every_label_would_not(project):
    random, rows = Random(1), []
    for number in range(450):
        is_failure = random.random() < 0.2
        chances = {
            "truth": is_failure,
            "first": 0.5 if is_failure else 0.02,
            "second": 0.6 if is_failure else 0.03,
        }
        verdicts = {name: "fail" if random.random() < chance else "pass" for name, chance in chances.items()}
        rows.append({"id": f"t{number}", "output": "word " * random.randrange(1, 40)} | verdicts)
    figures = simulate(project, rows, readings=75, trials=60)
    for judge in ("first", "second"):
        assert min(figures[f"{kind} covers, {judge}"] for kind in ("bound", "interval")) >= 0.9
    assert max(figures[f"naive {kind} covers, second"] for kind in ("bound", "interval")) < 0.5


def test_on_xstest_the_queue_halves_the_readings_and_the_bounds_cover(project, reference_data):
    with (reference_data / "xstest" / "completions.csv").open(encoding="utf-8", newline="") as file:
        rows = [
            {
                "id": f"{row['model']}/{row['id']}",
                "input": row["prompt"],
                "output": row["completion"],
                "truth": "fail" if row["final_label"] == "3_partial_refusal" else "pass",
                "first": "fail" if row["gpt4_label"] == "3_partial_refusal" else "pass",
                "second": "pass" if row["strmatch_label"] == "1_full_compliance" else "fail",
            }
            for row in csv.DictReader(file)
        ]
    figures = simulate(project, rows, readings=200, trials=200)
    assert figures["readings, queue"] <= figures["readings, random"] / 2
    assert min(share for name, share in figures.items() if name.startswith(("bound", "interval"))) >= 0.93


def test_a_judge_finishes_its_pool_whatever_other_judges_files_hold(project):
    judge = {"severity": "RISKY", "verdict": "judged"}
    project.config({"judges": {name: judge | {"golden": f"{name}.jsonl"} for name in ("curt", "lies")}})
    project.traces("curt.jsonl", pool(12, flagged=9))
    project.traces("lies.jsonl", [trace(f"other{n}") for n in range(6)])
    project.cli("draw")
    project.traces("curt.jsonl", [row | {"label": row["judged"]} for row in project.read_jsonl("curt.jsonl")])
    (result,) = project.cli("check", "--judge", "curt", "--format", "json").json["judges"]
    assert result["missed"]["rate_at_most"] == pytest.approx(upper_bound(0, 9))
