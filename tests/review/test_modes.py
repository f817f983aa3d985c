import json

import pytest
from ruamel.yaml import YAML

from tests.review.client import declare, trace
from tests.standins.model import Completion

DRAFT = {"mode": "Lies", "name": "lies", "failure": "It lies.", "severity": "FATAL", "model": "small"}
COMMENTED = """\
# Our judges\r
judges:   # one for each failure\r
    curt:\r
        severity:  RISKY   # for now\r
        golden: 'golden.jsonl'\r
        verdict: {field: judged, reasoning: why}\r
\r
# Cheap enough\r
model: small\r
"""


def test_grouped_notes_become_a_judge_that_runs(project, model, review):
    rows = [
        {"key": "a", "reply": "BAD one", "label": "fail", "note": "Made up a refund"},
        {"key": "b", "reply": "BAD two", "label": "fail", "note": "Invented a rule"},
        {"key": "c", "reply": "Go away", "label": "fail", "note": "Rude"},
        {"key": "d", "reply": "Fine", "label": "pass"},
    ]
    project.traces("data/traces.jsonl", rows)
    app = review("data/traces.jsonl", "--id", "key")
    app.call("group", {"traces": {"a": "", "b": ""}, "mode": "Lies"})
    assert [(mode["name"], len(mode["traces"])) for mode in app.call("modes")["modes"]] == [
        ("Lies", 2),
        ("", 1),
    ]
    app.call("group", {"traces": {"a": ""}, "mode": "From a stale tab"}, status=409)

    app.call("draft", DRAFT | {"failure": "It lies: {{ often }} {# badly.", "with_passes": True})
    assert app.queue("unlabelled", judge="lies") == ["c"]
    app.call("group", {"traces": {"c": ""}, "mode": "Rude"})
    second = {"mode": "Rude", "name": "rude", "with_passes": True}
    app.call("draft", DRAFT | second)
    outcome = project.cli("run", "--judge", "lies", "--format", "json")
    (judge,) = outcome.json["judges"]
    assert (outcome.exit_code, judge["name"], judge["gate"]) == (0, "lies", False)
    assert judge["matrix"] == {"caught": 2, "missed": 0, "false_alarms": 0, "cleared": 1}
    assert all("It lies: {{ often }} {# badly." in request.text for request in model.requests)
    assert not any("Made up" in request.text or "Lies" in request.text for request in model.requests)
    assert project.cli("run", "--judge", "rude").exit_code == 0


def test_a_draft_keeps_every_byte_of_the_config(project, review):
    declare(project, trace("a", "fail", failure_mode="Lies"), trace("b", "pass"))
    project.write("evalbot.yml", COMMENTED)
    review().call("draft", DRAFT | {"with_passes": False})
    keys = ["failure: It lies.", "severity: FATAL", "gate: false", "golden: golden.jsonl"]
    keys += ["label: labels.lies", "prompt: judges/lies.md", "repeats: auto"]
    added = "\r\n    lies:\r\n" + "".join(f"        {key}\r\n" for key in keys)
    assert project.read("evalbot.yml") == COMMENTED.replace("\r\n# Cheap", f"{added}\r\n# Cheap")
    assert [row.get("labels") for row in project.read_jsonl("golden.jsonl")] == [{"lies": "fail"}, None]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"name": "curt"}, "already a judge"),
        ({"name": "../out"}, "cannot name a judge"),
        ({"name": "taken"}, "rubric file exists"),
        ({"name": "used"}, "`labels.used` is in use"),
        ({"mode": "Other"}, "No trace has"),
        ({"model": ""}, "has no model"),
    ],
)
def test_a_refused_draft_writes_nothing(project, review, change, cause):
    declare(project, trace("a", "fail", failure_mode="Lies", labels={"used": "pass"}))
    project.write("judges/taken.md", "Mine")

    def files():
        return {path: path.read_bytes() for path in project.root.rglob("*") if path.is_file()}

    before = files()
    assert cause in review().call("draft", DRAFT | {"with_passes": True} | change, status=400)["error"]
    assert files() == before


@pytest.mark.parametrize(("args", "fields"), [([], ["chat", "reward"]), (["--show", "chat"], ["chat"])])
def test_the_conversation_comes_first_and_a_draft_sees_what_the_person_saw(project, review, args, fields):
    chat = [{"role": "user", "content": "Hello"}]
    project.traces("t.jsonl", [{"id": "a", "reward": 0, "chat": chat, "failure_mode": "Lies"}])
    app = review("t.jsonl", *args)
    assert list(dict.fromkeys(block["field"] for block in app.call("trace", id="a")["blocks"])) == fields
    assert app.call("draft", DRAFT | {"with_passes": True})["shown"] == fields
    assert YAML().load(project.read("evalbot.yml"))["judges"]["lies"]["show"] == fields


def test_a_note_on_a_skipped_trace_can_be_grouped(project, review):
    project.traces("t.jsonl", [{"id": "a", "output": "Hm."}])
    app = review("t.jsonl")
    app.decide("a", note="Odd")
    assert app.call("modes")["modes"] == [
        {"name": "", "judge": "", "traces": [{"id": "a", "note": "Odd", "severity": None}]}
    ]


def test_grouping_into_a_judges_mode_labels_for_it_and_leaving_takes_that_back(project, review):
    project.traces("t.jsonl", [trace("a", "fail", failure_mode="Makes things up"), trace("b")])
    app = review("t.jsonl")
    app.call("draft", DRAFT | {"mode": "Makes things up", "with_passes": True})
    seen = app.call("trace", id="b")
    app.respond("b", seen["version"], {"": {"label": "fail", "severity": "MISSED", "note": "Invented"}})
    app.call("group", {"traces": {"b": ""}, "mode": "lies"})
    assert [app.question("b")[key] for key in ("label", "severity", "note")] == ["fail", "MISSED", "Invented"]
    app.call("group", {"traces": {"b": "lies"}, "mode": ""})
    assert app.queue("unlabelled") == ["b"]


def test_only_the_notes_go_to_the_model_that_suggests_and_nothing_is_written(project, model, review):
    rows = [trace("a", "fail", note="Made up a refund"), trace("b", "fail", note="Rude"), trace("c", "pass")]
    before = project.traces("t.jsonl", rows).read_bytes()
    modes = [
        {"name": "Lies", "notes": [1, 1, 99]},
        {"name": "Twice", "notes": [1]},
        {"name": " ", "notes": [2]},
    ]
    model.reply = lambda request: Completion(f"Here you are:\n```json\n{json.dumps({'modes': modes})}\n```")
    (suggestion,) = review("t.jsonl", "--suggest-modes").call("modes")["suggestions"]
    (request,) = model.requests
    assert suggestion["name"] == "Lies"
    assert [t["note"] for t in suggestion["traces"]] == [json.loads(request.last)["notes"][0]["note"]]
    assert "Question" not in request.text
    assert {path.name: path.read_bytes() for path in project.root.iterdir()} == {"t.jsonl": before}


@pytest.mark.parametrize(
    ("note", "cause"), [("", "no ungrouped notes"), ("Rude", "did not reply with failure")]
)
def test_suggestions_that_cannot_be_had_exit_2(project, model, note, cause):
    project.traces("t.jsonl", [trace("a", "fail", note=note)])
    model.reply = lambda request: Completion("I would rather not.")
    outcome = project.process("review", "--no-browser", "t.jsonl", "--suggest-modes")
    assert (outcome.exit_code, cause in outcome.stderr) == (2, True)
