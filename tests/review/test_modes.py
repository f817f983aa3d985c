import pytest
from ruamel.yaml import YAML

from tests.review.client import declare, trace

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
    keys += ["label: labels.lies", "prompt: judges/lies.md"]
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
    assert [section["name"] for section in app.call("trace", id="a")["content"]] == fields
    assert app.call("draft", DRAFT | {"with_passes": True}) == {"shown": fields}
    assert YAML().load(project.read("evalbot.yml"))["judges"]["lies"]["show"] == fields


def test_a_note_on_a_skipped_trace_can_be_grouped(project, review):
    project.traces("t.jsonl", [{"id": "a", "output": "Hm."}])
    app = review("t.jsonl")
    app.decide("a", note="Odd")
    assert app.call("modes")["modes"] == [
        {"name": "", "traces": [{"id": "a", "note": "Odd", "severity": ""}]}
    ]
