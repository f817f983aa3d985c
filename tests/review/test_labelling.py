from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.review.client import CONFIG, changed_lines, declare, trace

OTHER = "  other: {severity: RISKY, golden: golden.jsonl, prompt: other.md, model: m, "


def test_raw_traces_need_no_config(project, review):
    project.traces("traces.jsonl", [{"id": "a", "question": "Why?"}, {"id": "b", "question": "How?"}])
    before, app = project.read("traces.jsonl"), review("traces.jsonl")
    assert app.text("b") == {"question": ["How?"]}
    app.decide("b", label="fail", severity="FATAL", note="Never answers")
    assert changed_lines(before, project.read("traces.jsonl")) == [
        {"id": "b", "question": "How?", "label": "fail", "severity": "FATAL", "note": "Never answers"}
    ]
    assert app.queue("unlabelled") == ["a"]
    assert [path.name for path in project.root.iterdir()] == ["traces.jsonl"]


def test_labels_take_the_judges_field_and_the_files_spelling(project, review):
    config = CONFIG + "    label: {field: scores.ok, fail: [0], pass: [1]}\n"
    declare(project, trace("a", scores={"ok": 0}), trace("b"), config=config)
    review().decide("b", label="fail")
    assert project.read_jsonl("golden.jsonl")[1] == trace("b", scores={"ok": 0})


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("t.jsonl", '{"id":"a","input":"x","label":null}\r\n{ "id": "b", "input": "é" }'),
        ("t.json", '[\n  {\n    "id": "a",\n    "input": "x"\n  },\n  {"id": "b", "label": ""}\n]\n'),
        ("t.csv", "\ufeffid;input\r\na;x\r\nb;y\r\nc;z\r\n"),
        ("t.csv", "id,input,label,note\na,x,,\nb,y,PASS,old\n"),
    ],
)
def test_undo_restores_every_byte(project, review, name, content):
    project.write(name, content)
    app = review(name)
    first, second = app.decide("a", label="pass"), app.decide("b", label="fail", note="=1+1")
    assert second["trace"]["questions"][0]["note"] == "=1+1"
    app.undo(second)
    app.undo(first)
    assert project.read(name) == content


def test_an_edit_to_another_trace_is_kept_though_it_moves_the_rows(project, review):
    declare(project, trace("a"), trace("b"))
    app = review()
    seen = app.call("trace", id="b")["version"]
    project.traces("golden.jsonl", [trace("new"), trace("a", "fail"), trace("b")])
    app.decide("b", seen, label="pass")
    assert project.read_jsonl("golden.jsonl") == [trace("new"), trace("a", "fail"), trace("b", "pass")]


@pytest.mark.parametrize("edited", [trace("a", "fail"), trace("a", output="Rewritten"), trace("z")])
def test_an_edit_to_the_same_trace_is_never_overwritten(project, review, edited):
    declare(project, trace("a"))
    app = review()
    seen = app.call("trace", id="a")["version"]
    project.traces("golden.jsonl", [edited])
    assert "`a`" in app.decide("a", seen, label="pass", status=409)["error"]
    assert project.read_jsonl("golden.jsonl") == [edited]


def test_undo_leaves_a_later_edit_alone(project, review):
    declare(project, trace("a"))
    app = review()
    saved = app.decide("a", label="pass")
    project.traces("golden.jsonl", [trace("a", "fail")])
    app.undo(saved, status=409)
    assert project.read_jsonl("golden.jsonl") == [trace("a", "fail")]


def test_a_half_saved_file_is_named_and_left_alone(project, review):
    declare(project, trace("a"))
    app = review()
    seen, whole = app.call("trace", id="a")["version"], project.read("golden.jsonl")
    project.write("golden.jsonl", whole + '{"id": ')
    assert "golden.jsonl:2" in app.decide("a", seen, label="pass", status=400)["error"]
    assert project.read("golden.jsonl") == whole + '{"id": '
    project.write("golden.jsonl", whole)
    assert app.decide("a", seen, label="pass")["trace"]["questions"][0]["label"] == "pass"


def test_two_raters_at_once_lose_nothing(project, review):
    ids = [f"t{number}" for number in range(25)]
    declare(project, *map(trace, ids))

    def label_all(app, label):
        for id in ids:
            app.decide(id, label=label, note=f"Looks like a {label}")

    with ThreadPoolExecutor() as pool:
        list(pool.map(label_all, [review(), review("--rater", "second")], ["pass", "fail"]))
    notes = {"note": "Looks like a pass", "note_second": "Looks like a fail"}
    assert project.read_jsonl("golden.jsonl") == [
        trace(id, "pass", label_second="fail", **notes) for id in ids
    ]


@pytest.mark.parametrize(
    ("config", "args", "cause"),
    [
        (None, [], "evalbot review traces.jsonl"),
        (CONFIG, ["--judge", "kurt"], "Did you mean `curt`?"),
        (CONFIG, ["--rater", "a b"], "cannot name a rater"),
        (CONFIG + "    label: [one, two]\n", [], "--rater"),
        (CONFIG, ["--show", "ouput"], "No trace has a field `ouput`"),
        (CONFIG, ["--show", "judged"], "No trace has a field `judged` that may be shown"),
        (CONFIG + OTHER + "reference: curt}", ["--judge", "other"], "never read a label"),
        (CONFIG + OTHER + "scale: 0-3, gate: false}", ["--judge", "other"], "gives grades"),
        (None, ["golden.jsonl", "--id", "key"], "no id in `key`"),
    ],
)
def test_bad_usage_exits_2_with_the_cause(project, config, args, cause):
    project.traces("golden.jsonl", [trace("a")])
    project.write("other.md", "Is it curt?")
    if config:
        project.config(config)
    outcome = project.process("review", "--no-browser", *args)
    assert outcome.exit_code == 2
    assert cause in outcome.stderr


def test_a_file_that_cannot_be_written_is_refused_at_the_start(project):
    project.write("t.parquet", b"PAR1")
    assert "does not write it" in project.process("review", "--no-browser", "t.parquet").stderr


def test_a_judges_own_file_opens_for_that_judge(project, review):
    declare(project, trace("a"), config=f"{CONFIG}    label: mine\n    id: [id, input]\n")
    (question,) = review("golden.jsonl").call("trace", id="a/Question a")["questions"]
    assert (question["judge"], question["field"]) == ("curt", "mine")
