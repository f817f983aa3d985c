import json

import pytest

from tests.review.client import CONFIG, declare, trace


def everything_sent(app, id):
    return json.dumps([app.call("trace", id=id), app.call("overview"), app.call("modes")])


def test_the_server_withholds_the_verdict_until_the_label(project, review):
    declare(project, {"id": "a", "text": "Go away.", "judged": "fail", "why": "Secret reasoning"})
    app = review()
    assert app.text("a") == {"text": ["Go away."]}
    assert "Secret" not in everything_sent(app, "a")
    assert app.decide("a", note="Hm")["trace"]["questions"][0]["revealed"] is None
    revealed = app.decide("a", label="pass")["trace"]["questions"][0]["revealed"]
    assert [(v["verdict"], v["reasoning"]) for v in revealed["verdicts"]] == [("fail", "Secret reasoning")]


def test_a_second_rater_is_blind_to_the_first_and_to_the_judge(project, review):
    declare(
        project, {"id": "a", "text": "No.", "label": "fail", "note": "Secret", "judged": "pass", "why": ""}
    )
    app = review("--rater", "second")
    assert "Secret" not in everything_sent(app, "a")
    assert (app.queue("unlabelled"), app.queue("disagreements")) == (["a"], [])
    assert "Secret" not in json.dumps(app.decide("a", label="pass")) + everything_sent(app, "a")
    assert app.call("overview")["queues"]["raters"] is None
    revealed = app.question("a", queue="raters")["revealed"]
    assert revealed["raters"] == [{"name": "label", "label": "fail", "note": "Secret"}]
    assert app.queue("raters") == review().queue("raters") == ["a"]


def test_a_declared_rater_writes_to_that_field(project, review):
    config = CONFIG + "    label: [by.one, by.two]\n"
    declare(project, trace("a", by={"one": "fail"}), config=config)
    review("--rater", "two").decide("a", label="pass")
    assert project.read_jsonl("golden.jsonl") == [trace("a", by={"one": "fail", "two": "pass"})]


def test_test_split_mistakes_stay_out_unless_fatal_or_asked_for(project, review):
    declare(
        project,
        trace("dev", "fail", split="dev"),
        trace("held", "fail", split="test"),
        trace("fatal", "fail", split="test", severity="FATAL"),
        trace("right", "pass"),
    )
    app = review()
    assert app.queue("disagreements") == ["fatal", "dev"]
    assert "Reason held" not in everything_sent(app, "held")
    assert review("--show-test").queue("disagreements") == ["fatal", "dev", "held"]


@pytest.mark.parametrize(
    ("label", "choice", "fields"),
    [
        ("fail", {"settle": "judge wrong"}, {"settled_as": {"curt": "judge wrong"}}),
        ("fail", {"settle": "label wrong"}, {"label": "pass"}),
        (
            "fail",
            {"settle": "new failure", "mode": "Lies"},
            {"label": "pass", "failure_mode": "Lies", "settled_as": {"curt": "new failure"}},
        ),
        (
            "pass",
            {"settle": "new failure", "mode": "Lies"},
            {"failure_mode": "Lies", "settled_as": {"curt": "new failure"}},
        ),
    ],
)
def test_a_settled_disagreement_leaves_the_queue(project, review, label, choice, fields):
    disputed = trace("a", label, "pass" if label == "fail" else "fail")
    declare(project, disputed)
    app = review()
    app.decide("a", **choice)
    assert project.read_jsonl("golden.jsonl") == [disputed | fields]
    assert app.queue("disagreements") == []


def test_verdicts_come_from_the_record_and_only_while_current(project, model, review):
    config = "judges:\n  curt: {severity: RISKY, golden: golden.jsonl, prompt: curt.md, model: m}\n"
    declare(project, trace("a", "fail"), trace("b", "pass"), config=config)
    project.write("curt.md", "Is it curt?")
    app = review()
    assert app.queue("disagreements") == []
    project.cli("run")
    assert app.queue("disagreements") == ["a"]
    project.write("evalbot.yml", config.replace("curt:", "brusque:"))
    assert review().queue("disagreements") == ["a"]
    project.write("curt.md", "Is it very curt?")
    assert app.queue("disagreements") == []


@pytest.mark.parametrize("args", [["sample.jsonl"], []])
def test_a_monitor_sample_hides_how_it_was_drawn(project, review, args):
    golden = "golden.jsonl" if args else "[golden.jsonl, sample.jsonl]"
    declare(project, trace("old"), config=CONFIG.replace("golden.jsonl", golden))
    drawn = {"by": "verdict", "judge": "curt", "flagged": True, "weight": 12.5}
    rows = [{"id": f"s{n}", "text": "Hello", "label": "", "drawn": drawn} for n in range(9)]
    project.traces("sample.jsonl", [*rows, {"id": "u", "text": "Hi", "drawn": {"by": "uniform"}}])
    app, in_file_order = review(*args), [*(row["id"] for row in rows), "u"]
    assert sorted(app.queue("drawn")) == in_file_order != app.queue("drawn")
    assert not any(word in everything_sent(app, "s0") for word in ("by", "flagged", "12.5"))
    assert (
        app.decide("s0", label="pass")["trace"]["questions"][0]["revealed"]["verdicts"][0]["verdict"]
        == "fail"
    )
    assert project.read_jsonl("sample.jsonl")[0] == rows[0] | {"label": "pass"}
