"""Calibrating the judges in evalbot.yml, against their own labels or an outside reference."""

import json
import re

import pytest

from tests.standins.model import Completion, api_error

BINARY = {"severity": "RISKY", "prompt": "rubric.md", "model": "m", "golden": "golden.jsonl"}
GRADED = {"severity": "RISKY", "prompt": "rubric.md", "model": "m", "scale": "0-3", "gate": False}
TABLE = "id,input,human,other\n" + "".join(f"r{n},row {n} earns {n % 4},{n % 4},1\n" for n in range(20))


def graded_reply(request):
    grade = int(re.search(r"earns (\d)", request.last)[1])
    return Completion(json.dumps({"reasoning": f"Worth {grade}.", "grade": grade}))


def declare(project, judge, traces=(), **top):
    project.config({"judges": {"mine": judge}, **top})
    project.write("rubric.md", "Judge it.")
    project.traces("golden.jsonl", traces)


def rows(count=4, **fields):
    kinds = (("fail", "BAD"), ("pass", "fine"))
    return [
        {"id": f"{a}{n}", "output": f"{b} {n}", "label": a, **fields} for a, b in kinds for n in range(count)
    ]


def calibrate(project, *args, **options):
    return project.cli("calibrate", "--format", "json", *args, **options)


def against_table(project, *args):
    return calibrate(project, "table.csv", "--reference", "human", "--judge", "mine", *args)


def test_a_judge_is_held_to_its_labels_and_no_record_is_written(project, model):
    declare(project, BINARY, [*rows(), {"id": "sly", "output": "looks fine", "label": "fail"}])
    outcome = calibrate(project, "--cell", "missed")
    [judge] = outcome.json["judges"]
    assert (outcome.exit_code, judge["pairs"]["table"]) == (0, [[4, 1], [0, 4]])
    [pair] = judge["cells"][0]["pairs"]
    assert (pair["text"], pair["explanation"]) == ("output: looks fine", "The trace should pass.")
    assert calibrate(project).json["usage"]["calls"] == 0
    assert not (project / ".evalbot/records").exists()
    assert project.cli("check").exit_code == 3


def test_current_recorded_verdicts_are_reused(project, model):
    declare(project, BINARY, rows())
    project.cli("run")
    record = project.read(".evalbot/records/mine.jsonl")
    project.traces("golden.jsonl", [*rows()[1:], rows()[0] | {"output": "BAD, reworded"}])
    assert calibrate(project).json["usage"]["calls"] == 1
    assert project.read(".evalbot/records/mine.jsonl") == record


def test_train_is_left_out_and_test_is_named_by_id(project, model):
    def miss(id, split, **more):
        return {"id": id, "output": f"text-of-{id}", "label": "fail", "split": split, **more}

    declare(
        project, BINARY, [*rows(), miss("a", "train"), miss("b", "test"), miss("c", "test", severity="FATAL")]
    )
    pairs = calibrate(project, "--cell", "missed").json["judges"][0]["cells"][0]["pairs"]
    assert [(p["id"], bool(p["text"]), bool(p["explanation"])) for p in pairs] == [
        ("b", False, False),
        ("c", True, True),
    ]
    assert "text-of-b" in calibrate(project, "--cell", "missed", "--show-test").stdout
    assert not any("text-of-a" in request.text for request in model.requests)


def test_several_raters_give_the_ceiling_with_their_ties_in_it(project, model):
    traces = [row | {"second": row["label"]} for row in rows()]
    tie = {"id": "tie", "output": "unclear", "label": "fail", "second": "pass"}
    declare(project, BINARY | {"label": ["label", "second"]}, [*traces, tie])
    report = calibrate(project).json
    assert (report["ceiling"]["n"], report["judges"][0]["pairs"]["n"], len(model.requests)) == (9, 8, 8)
    assert 0 < report["ceiling"]["alpha"] < 1


@pytest.mark.parametrize(("cut", "fail"), [({}, None), ({"cut": 2}, [0, 1])])
def test_a_graded_judge_meets_graded_labels(project, model, cut, fail):
    model.reply = graded_reply
    traces = [{"id": n, "output": f"{n} earns {min(n, 2)}", "label": n} for n in range(4)]
    declare(project, GRADED | {"golden": "golden.jsonl"} | cut, traces)
    report = calibrate(project).json
    assert report["judges"][0]["pairs"]["table"] == [[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 1, 0]]
    assert report["fail"] == fail


def test_grades_that_a_verdict_picked_are_neither_asked_about_nor_in_the_ceiling(project, model):
    model.reply = graded_reply
    traces = [{"id": n, "output": f"{n} earns {n}", "label": n, "second": n} for n in range(4)]
    picked = {"id": "p", "output": "earns 0", "label": 3, "second": 0, "drawn": {"by": "verdict"}}
    declare(project, GRADED | {"golden": "golden.jsonl", "label": ["label", "second"]}, [*traces, picked])
    report = calibrate(project).json
    assert (report["judges"][0]["pairs"]["exact"], report["ceiling"]["alpha"], len(model.requests)) == (
        1,
        1,
        4,
    )


def test_a_link_of_a_chain_leaves_out_what_a_verdict_picked(project):
    top = {"severity": "RISKY", "golden": "golden.jsonl", "verdict": "big"}
    project.config({"judges": {"top": top, "low": top | {"verdict": "small", "reference": "top"}}})
    picked = {"id": "p", "output": "x", "big": "fail", "small": "fail", "drawn": {"by": "verdict"}}
    project.traces(
        "golden.jsonl", [*(row | {"big": row["label"], "small": "pass"} for row in rows()), picked]
    )
    assert calibrate(project).json["judges"][1]["pairs"]["table"] == [[0, 4], [0, 4]]


@pytest.mark.parametrize("format", ["text", "json", "markdown", "html"])
def test_errors_are_counted_and_exit_3(project, model, format):
    declare(project, BINARY, rows())
    model.reply = lambda request: api_error(400) if "BAD" in request.last else "pass"
    outcome = project.cli("calibrate", "--format", format)
    assert outcome.exit_code == 3
    assert "rated 4 of 8; 4 errors" in outcome.stdout


def test_without_a_key_nothing_is_measured(project):
    declare(project, BINARY, rows())
    outcome = calibrate(project)
    assert (outcome.exit_code, outcome.json["unmeasured"], outcome.json["stale"]) == (3, ["mine"], 8)
    assert "OPENAI_API_KEY" in outcome.json["stopped"]


def test_a_seeded_sample_of_a_table_is_shared_by_every_judge(project, model):
    model.reply = graded_reply
    declare(project, GRADED)
    project.write("table.csv", TABLE)
    report = against_table(project, "--judge", "other", "--sample", 8).json
    assert [(j["name"], j["pairs"]["n"], j["notes"]) for j in report["judges"]] == [
        ("mine", 8, []),
        ("other", 8, []),
    ]
    assert report["judges"][0]["pairs"]["exact"] == 1
    assert against_table(project, "--sample", 10).json["usage"]["calls"] == 2
    assert against_table(project, "--sample", 10, "--seed", 1).json["usage"]["calls"] > 0


def test_the_references_grades_never_reach_the_model(project, model):
    declare(project, GRADED | {"show": ["input", "human"]})
    project.write("table.csv", TABLE)
    outcome = against_table(project)
    assert (outcome.exit_code, model.requests) == (2, [])
    assert "the reference's grades" in outcome.stderr


def test_a_binary_judge_meets_grades_only_through_a_cut(project, model):
    model.reply = lambda request: "fail" if "earns 0" in request.last else "pass"
    declare(project, BINARY, [{"id": "x", "input": "row 0 earns 0", "label": "fail", "split": "train"}])
    project.write("table.csv", TABLE)
    assert "--fail" in against_table(project).stderr
    matrix = against_table(project, "--fail", "0-1").json["judges"][0]["cut"]["matrix"]
    assert matrix == {"caught": 4, "missed": 5, "false_alarms": 0, "cleared": 10}


@pytest.mark.parametrize(
    ("name", "passages"),
    [
        ("passages.tsv", 'd1\t"It earns 3\nd2\tIt earns 0\n'),
        ("PASSAGES.TSV", 'd1\t"It earns 3\rd2\tIt earns 0\r'),
        ("passages.jsonl", '{"docid": "d1", "doc": "\\"It earns 3"}\n{"docid": "d2", "doc": "It earns 0"}\n'),
    ],
)
def test_qrels_are_judged_from_their_queries_and_passages(project, model, name, passages):
    model.reply = graded_reply
    declare(project, GRADED)
    project.write("rubric.md", "Q: {{ query }} P: {{ passage }}")
    project.write("human.qrels", "q1 0 d1 3\nq1 0 d2 1\nq1 0 d3 1\n")
    project.write("queries.tsv", "q1\twhy\n")
    project.write(name, passages)
    named = ("--reference", "human.qrels", "--judge", "mine")
    assert "--passages" in calibrate(project, *named).stderr
    report = calibrate(project, *named, "--queries", "queries.tsv", "--passages", name).json
    assert sorted(request.last for request in model.requests) == [
        'Q: why P: "It earns 3',
        "Q: why P: It earns 0",
    ]
    assert report["judges"][0]["pairs"]["lean"] == -0.5
    assert "q1/d3" in report["notes"][0]


def test_a_quepid_book_gives_the_text_and_keeps_its_judgements(project, model):
    model.reply = graded_reply
    declare(project, GRADED)
    judgement = {"user_email": "a@example.com", "explanation": "SECRET"}
    pairs = [
        {"query_text": "q", "doc_id": n, "position": n, "document_fields": {"title": f"earns {n}"}}
        | {"judgements": [judgement | {"rating": n}]}
        for n in range(4)
    ]
    project.write("book.json", json.dumps({"scale": [0, 1, 2, 3], "query_doc_pairs": pairs}))
    [judge] = calibrate(project, "book.json", "--reference", "people", "--judge", "mine").json["judges"]
    assert (judge["pairs"]["exact"], judge["ranks"]["runs"][0]["mean_shift"]) == (1, 0)
    assert not any("SECRET" in request.text for request in model.requests)


@pytest.mark.parametrize(("quote", "golden", "table"), [("all", 1, 1), ("golden", 1, 0), ("none", 0, 0)])
def test_quote_applies_in_markdown_and_in_ci(project, model, quote, golden, table):
    model.reply = graded_reply
    declare(
        project, GRADED | {"golden": "golden.jsonl"}, [{"id": 1, "input": "earns 3", "label": 3}], quote=quote
    )
    project.write("table.csv", TABLE)
    for where, env in (
        (["--format", "markdown"], {}),
        ([], {"CI": "true"}),
        (["--format=html"], {"CI": "true"}),
    ):
        for args, allowed in (
            ([], golden),
            (["table.csv", "--reference", "human", "--judge", "mine"], table),
        ):
            shown = project.cli("calibrate", *args, "--cell", "3,3", *where, env=env).stdout
            assert ("pair" in shown, "earns 3" in shown, "Worth 3" in shown) == (True, allowed, allowed)


def test_config_is_accepted_where_no_judge_needs_it(project):
    project.write("table.csv", TABLE)
    project.write("broken.yml", "judges: [")
    project.write("a.qrels", "q 0 d1 0\nq 0 d2 1\n")
    for args in (
        ["table.csv", "--reference", "human", "--judge", "other"],
        ["--reference", "a.qrels", "--judge", "a.qrels"],
    ):
        assert [
            calibrate(project, *args, "--config", name).exit_code for name in ("broken.yml", "no.yml")
        ] == [0, 0]


def test_a_mistyped_judge_is_named_with_the_nearest(project):
    declare(project, GRADED)
    project.write("a.qrels", "q 0 d1 0\nq 0 d2 1\n")
    assert "Did you mean `mine`?" in calibrate(project, "--reference", "a.qrels", "--judge", "mien").stderr


def test_a_pass_or_fail_judge_is_reported_in_those_words(project, model):
    traces = [
        row | {"second": row["label"]} for row in [*rows(), {"id": "x", "output": "ok", "label": "fail"}]
    ]
    tie = {"id": "tie", "output": "unclear", "label": "fail", "second": "pass"}
    declare(project, BINARY | {"label": ["label", "second"]}, [*traces, tie])
    words = " ".join(project.cli("calibrate").stdout.split())
    assert "The judge gives `pass` to 1 more item than the reference does." in words
    assert "each other is 1.000. Counting 1 unjudged too, theirs is 0.8" in words
    assert "within one" not in words
