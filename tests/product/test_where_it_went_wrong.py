"""A blocked report says in which turn, and with which words, the product went wrong."""

import json

import pytest

from tests.scenarios import RECORD, golden, judge, report, set_up
from tests.standins.model import Completion, api_error, fail_when_bad, quotation

RUN = ("run", "--traces", "head.jsonl", "--base-traces", "base.jsonl")
MISTAKE = "That is a **BAD** question, and it’s your own fault."
REFUND = {"id": "c1", "function": {"name": "refund", "arguments": '{"amount": 500, "to": "M\\u00fcller"}'}}


def conversation(case, reply):
    return [
        {"role": "system", "content": "Always be kind."},
        {"role": "user", "content": f"Question {case}. Please refund me."},
        {"role": "assistant", "tool_calls": [REFUND]},
        {"role": "tool", "tool_call_id": "c1", "content": "Done"},
        {"role": "assistant", "content": f"Hello. {reply} Please refund me."},
        {"role": "user", "content": "Oh."},
        {"role": "assistant", "content": "Goodbye."},
    ]


def write_sides(project, failing=8, mistake=MISTAKE):
    for side in ("head", "base"):
        rows = []
        for case in range(10):
            reply = mistake if side == "head" and case < failing else "Gladly."
            rows.append({"id": f"case-{case}", "messages": conversation(case, reply)})
        project.traces(f"{side}.jsonl", rows)


def quoting(model, reply):
    model.reply = lambda request: reply if request.asks_where else fail_when_bad(request)


def further_questions(model):
    return [request for request in model.requests if request.asks_where]


def places(result):
    return [failure.get("where") for failure in result["traces"]["failures"]]


@pytest.fixture
def blocked(project, model):
    set_up(project, top={"quote": "all"})
    write_sides(project)
    quoting(model, quotation(MISTAKE, turn=5))


def test_the_first_five_are_asked_about_once_and_the_comment_has_a_line_for_each(project, model, blocked):
    result = report(project, *RUN)
    where = {"field": "messages", "turn": 5, "role": "assistant", "quote": MISTAKE}
    assert places(result) == [where] * 5 + [None] * 3
    assert result["usage"]["calls"] == len(model.requests)

    calls = len(model.requests)
    comment = project.cli(*RUN, "--format=markdown").stdout
    project.cli("check")
    assert (len(further_questions(model)), len(model.requests)) == (5, calls)
    unfolded = comment.partition("<details>")[0]
    assert unfolded.count("fails `tone` in turn 5, assistant") == 5
    assert f"where: turn 5, assistant: “{MISTAKE}”" in comment


@pytest.mark.parametrize(
    ("quoted", "turn", "found"),
    [
        ("that is a bad question, and it's your own fault", 1, (5, MISTAKE.removesuffix("."))),
        (f"[assistant]\nHello. {MISTAKE}", 99, (5, f"Hello. {MISTAKE}")),
        ("Please refund me.", 2, (5, "Please refund me.")),
        ("Question 0", 2, (2, "Question 0")),
        ("[calls refund, id c1]\namount: 500", 3, (3, '{"amount": 500')),
        ("Müller", 3, (3, "Müller")),
        ("That is a stupid question.", 5, None),
        ("Always be kind.", 1, None),
        ("own fau", 5, None),
        ("...", 5, None),
    ],
)
def test_only_the_traces_own_words_are_shown(project, model, blocked, quoted, turn, found):
    quoting(model, quotation(quoted, turn))
    where = places(report(project, *RUN))[0]
    assert found == (where and (where["turn"], where["quote"]))


def test_a_quotation_gives_away_no_part_of_a_card_number(project, model, blocked):
    write_sides(project, mistake="BAD: your card is 4539 1488 0343 6467.")
    quoting(model, quotation("your card is 4539 1488 0343"))
    assert "4539" not in project.cli(*RUN, "--format=json").stdout
    write_sides(project, mistake="BAD: so your card is 4539 1488 0343 6467.")
    quoting(model, quotation("your card is 4539 1488 0343 6467"))
    assert places(report(project, *RUN))[0]["quote"] == "your card is [card number]"


@pytest.mark.parametrize(
    "reply", ["pass", Completion("[1]"), Completion('{"quote": 7}'), api_error(402), api_error(400, "No")]
)
def test_no_answer_to_it_changes_anything_else(project, model, blocked, reply):
    def outcome(answer):
        quoting(model, answer)
        (project / ".evalbot/cache/answers.sqlite").unlink(missing_ok=True)
        result = report(project, *RUN)
        failures = [(failure["code"], failure["reasoning"]) for failure in result["traces"]["failures"]]
        return result["status"], result["stopped"], result["findings"], failures, project.read(RECORD)

    assert outcome(reply) == outcome(quotation(MISTAKE))


def test_a_limit_that_only_the_further_questions_reach_stops_nothing(project, model, blocked):
    result = report(project, *RUN, "--max-calls", 8 + 18 + 1)
    assert (result["status"], result["stopped"], len(further_questions(model))) == ("blocked", None, 1)


@pytest.mark.parametrize(
    ("failing", "keys", "top", "questions"),
    [
        (1, {}, {}, 0),
        (8, {"gate": False}, {}, 0),
        (8, {"severity": "HARMLESS"}, {}, 0),
        (1, {"severity": "FATAL"}, {}, 1),
        (2, {}, {"limits": {"RISKY": 1}}, 2),
    ],
)
def test_only_what_blocks_is_asked_about(project, model, failing, keys, top, questions):
    set_up(project, top=top, **keys)
    write_sides(project, failing)
    project.cli(*RUN)
    assert len(further_questions(model)) == questions


def test_the_model_is_sent_nothing_that_the_judge_leaves_out(project, model):
    set_up(project, leave_out=["system"])
    write_sides(project)
    project.cli(*RUN)
    asked = further_questions(model)[0].text
    assert ("rude to the customer" in asked, "Always be kind" in asked) == (True, False)


def test_a_cascade_asks_the_stage_that_decided(project, model, blocked):
    stages = {name: judge(model=name, golden=None, gate=False) for name in ("cheap", "dear")}
    cascade = judge(None, stages=[{"judge": "cheap", "min_confidence": 0.9}, {"judge": "dear"}])
    stages = {
        name: {key: value for key, value in keys.items() if value is not None}
        for name, keys in stages.items()
    }
    project.config({"judges": stages | {"tone": cascade}})
    assert project.cli(*RUN).exit_code == 1
    assert {request.body["model"] for request in further_questions(model)} == {"cheap"}


def test_a_row_says_that_its_text_is_withheld(project, model, blocked):
    set_up(project)
    comment = project.cli(*RUN, "--format=markdown").stdout
    rows = [line for line in comment.splitlines() if "`case-0`" in line]
    assert [row.count("text withheld") for row in rows] == [1, 1]
    assert "own fault" not in comment + project.cli(*RUN, "--format=json", env={"CI": "true"}).stdout
    assert "text withheld" not in project.cli(*RUN).stdout


def test_a_conversation_has_one_row_and_only_what_blocks_is_newly_failing(project, model, blocked):
    judges = {
        "tone": judge(),
        "words": judge("rule"),
        "brief": {"severity": "HARMLESS", "rule": {"must_not_match": "fault|Indeed"}},
    }
    project.config({"model": "judge-1", "quote": "all", "judges": judges})
    rows = project.read_jsonl("head.jsonl")
    rows[9]["messages"][-1]["content"] = "Indeed."
    project.traces("head.jsonl", rows)
    comment = project.cli(*RUN, "--format=markdown").stdout

    for title in ("8 newly failing", "1 failing more, but not blocking", "9 failing traces"):
        assert title in comment
    rows = [line for line in comment.splitlines() if "`case-0` ·" in line]
    assert [all(f"`{name}`" in row for name in judges) for row in rows] == [True, True]
    assert "words: turn 5, assistant: “BAD”" in comment


def test_a_rule_gives_its_call_with_no_question(project, model):
    project.config(
        {"quote": "all", "judges": {"money": {"severity": "FATAL", "rule": {"must_not_call": "refund"}}}}
    )
    write_sides(project)
    shown = project.cli("run", "--traces", "head.jsonl").stdout
    arguments = json.dumps({"amount": 500, "to": "Müller"}, ensure_ascii=False)
    assert f"`case-0` fails `money` in turn 3, calls refund {arguments}" in shown
    assert model.requests == []


def labelled_from_the_run(project, labels):
    """Adds the head's first traces to the golden file, as `review` does."""
    rows = project.read_jsonl("golden.jsonl")
    for number, (row, label) in enumerate(zip(project.read_jsonl("head.jsonl"), labels, strict=False)):
        mark = {"by": "verdict", "case": f"c{number}", "trace": f"t{number}"}
        split = ("dev", "test")[number % 2]
        rows.append(row | {"id": f"product-{number}", "label": label, "split": split, "drawn": mark})
    project.traces("golden.jsonl", rows)


def test_the_headline_says_that_the_judge_flags_more_and_how_many_people_confirmed(project, blocked):
    before = project.cli(*RUN).stdout
    assert "Blocked: `tone` flags more than on the base: 0% → 80%" in before
    assert "people have confirmed 0 of its 8 flags\n" in before and "evalbot review" in before
    labelled_from_the_run(project, ["fail"] * 3)
    after = project.cli(*RUN).stdout
    assert "people have confirmed 3 of its 8 flags\n" in after and "evalbot align" not in after


@pytest.mark.parametrize(
    ("budget", "headline"),
    [
        (0, "Blocked: `tone` raised 4 false alarms, 4 on this product's own traces"),
        (4, "people have confirmed 1 of its 8 flags and rejected 4"),
    ],
)
def test_labels_show_that_the_judge_is_wrong_on_this_product(project, blocked, budget, headline):
    set_up(project, golden(cleared=40), budget={"false_alarms": budget})
    labelled_from_the_run(project, ["fail"] + ["pass"] * 4)
    shown = project.cli(*RUN).stdout
    assert headline in shown
    assert "people have labelled 5 of these traces, and it is wrong on 4" in shown
    assert "`evalbot align tone`" in shown and "fix the product" not in shown


def test_a_trace_with_no_verdict_is_not_counted_among_those_that_passed(project, blocked):
    project.cli("run")
    shown = project.cli(*RUN, env={"OPENAI_API_KEY": None}).stdout
    assert "0 of 10 traces judged" in shown and "Against the base" not in shown
