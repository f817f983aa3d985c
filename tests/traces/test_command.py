import gzip
import json
import subprocess
import tracemalloc

import pytest

from evalbot.traces.importers import stream_traces
from tests.files.samples import TRACES, fields, saved
from tests.traces import conversations as c


def printed(outcome):
    assert outcome.exit_code == 0, outcome.stderr
    return [json.loads(line) for line in outcome.stdout.splitlines()]


@pytest.mark.parametrize("output", ["golden/t.jsonl", "t.json", "t.csv", "t.xlsx"])
def test_importing_again_adds_only_what_is_new(project, output):
    project.traces("log.jsonl", [{"messages": c.CHAT}])
    project.cli("import", "log.jsonl", "--output", output)
    project.traces("log.jsonl", [{"messages": c.CHAT}, {"messages": c.CHAT[1:]}])
    outcome = project.cli("import", "log.jsonl", "--output", output)
    assert "Imported 1 of 2" in outcome.stderr
    assert "Skipped 1: already in the output. See log.jsonl:1" in outcome.stderr
    assert len(fields((project / output).read_bytes(), output)) == 2


def test_a_label_is_never_overwritten(project):
    golden = '{"id":"a","input":"hi","label":"fail"}\r\n{"input":"no id","label":"fail"}\r\n'
    project.write("golden.jsonl", golden)
    project.traces("log.jsonl", [{"id": "a", "input": "other", "label": "pass"}, {"input": "no id"}])
    outcome = project.cli("import", "log.jsonl", "--output", "golden.jsonl")
    assert project.read("golden.jsonl") == golden
    assert "the output has this id with other content" in outcome.stderr


def test_id_joins_fields(project):
    project.write("a.csv", "Model,id,input\nm1,7,x\nm2,7,y\n")
    assert [trace["id"] for trace in printed(project.cli("import", "a.csv", "--id", "model,id"))] == [
        "m1/7",
        "m2/7",
    ]


def test_from_takes_one_format_or_rows_as_they_are(project):
    project.traces("log.jsonl", [TRACES[0], c.ANTHROPIC_RESPONSE])
    outcome = project.cli("import", "log.jsonl", "--from", "anthropic")
    assert [trace["id"] for trace in printed(outcome)] == ["r1"]
    assert "reads as rows, not as anthropic" in outcome.stderr
    assert printed(project.cli("import", "log.jsonl", "--from", "rows")) == [TRACES[0], c.ANTHROPIC_RESPONSE]


@pytest.mark.parametrize("name", ["t.jsonl", "t.json", "t.csv", "t.jsonl.gz"])
def test_a_pipe_is_read_by_its_content(project, name):
    process = project.spawn("import", "-", stdin=subprocess.PIPE)
    process.stdin.buffer.write(saved(TRACES, name))
    assert [json.loads(line) for line in process.communicate()[0].splitlines()] == TRACES


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["logs/*.json"], "matches no file"),
        (["absent.jsonl"], "no such file"),
        (["empty.jsonl"], "Found no trace"),
        (["good.jsonl", "broken.jsonl"], "broken.jsonl:1: Invalid JSON"),
        (["good.jsonl", "--id", "absent"], "nothing in `absent`"),
        (["requests.jsonl", "responses.jsonl"], "cannot be paired"),
    ],
)
def test_bad_input_exits_2_and_writes_nothing(project, arguments, message):
    project.write("empty.jsonl", "")
    project.write("broken.jsonl", '{"id"')
    project.traces("good.jsonl", TRACES)
    project.traces("requests.jsonl", [c.CHAT_REQUEST] * 2)
    project.traces("responses.jsonl", [c.CHAT_RESPONSE])
    outcome = project.cli("import", *arguments, "--output", "out.jsonl")
    assert (outcome.exit_code, (project / "out.jsonl").exists()) == (2, False)
    assert message in outcome.stderr


def test_plain_rows_pass_through_unchanged_and_in_order(project):
    rows = [
        {"id": "a", "messages": c.CHAT, "label": "pass"},
        {"input": "hi", "output": "ho", "model": "m", "trace_id": "t", "span_id": "s"},
        {"messages": c.CHAT[:2], "response": "text", "tools": []},
        {"model": "m", "input": "hi", "context": ["x"], "choices": ["a", "b"]},
    ]
    project.traces("logs/a.jsonl", rows)
    project.write("logs/README.md", "Not traces")
    skipped = []
    traces = stream_traces([str(project / "logs"), str(project / "logs/*.jsonl")], (), skipped.append)
    assert [(trace.line, trace.fields) for trace in traces] == list(enumerate(rows, 1))
    assert {each.file for each in skipped} == {str(project / "logs/README.md")}


@pytest.mark.parametrize("name", ["t.jsonl", "t.json", "t.csv"])
def test_memory_does_not_grow_with_the_file(project, name):
    data = saved([{"id": str(n), "input": "x" * 4000} for n in range(10_000)], name)
    path = project.write(f"{name}.gz", gzip.compress(data, 1))
    tracemalloc.start()
    try:
        count = sum(1 for _ in stream_traces([str(path)]))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert count == 10_000
    assert peak < len(data) / 3


def test_imports_at_once_lose_no_trace(project):
    project.traces("out.jsonl", [{"id": n, "input": "old"} for n in range(20_000)])
    for name in "abc":
        project.traces(f"{name}.jsonl", [{"id": name, "input": "new"}])
    runs = [project.spawn("import", f"{name}.jsonl", "--output", "out.jsonl") for name in "abc"]
    assert [run.wait(120) for run in runs] == [0] * 3
    assert sorted(row["id"] for row in project.read_jsonl("out.jsonl")[20_000:]) == ["a", "b", "c"]
