import json

import jsonschema_rs
import pytest
from ruamel.yaml import YAML

from tests.real.tools import ROOT
from tests.scenarios import cells, golden, judge, refusal, report, set_up, trace

HEAD = "model: m\njudges:\n  tone:\n    severity: RISKY\n    golden: golden.jsonl\n"


@pytest.mark.parametrize(
    ("rest", "line", "words"),
    [
        ("    prompt: tone.md\n    budgte: {}", 7, "Did you mean `budget`?"),
        ("    prompt: tone.md\n    budget:\n      mised: 1", 8, "Did you mean `missed`?"),
        ("    prompt: tone.md\nlimts: {}", 7, "Did you mean `limits`?"),
        ("    prompt: tone.md\n    budget: {missed: -1}", 7, "greater than or equal to 0"),
        ("    prompt: tone.md\n    budget: {missed: 0.05}", 7, "counts traces, never a share"),
        ("    prompt: tone.md\n    threshold: 0.8", 7, "binary"),
        ("    prompt: tone.md\n    scale: 1-5", 3, "binary"),
        ("    prompt: tone.md\n    base_url: http://127.0.0.1:1", 7, "OPENAI_BASE_URL"),
        ("    prompt: tone.md\n    endpoint: http://127.0.0.1:1", 7, "EVALBOT_CHEAP_BASE_URL"),
        ("    prompt: tone.md\n    params: {model: other}", 7, "evalbot sets `model` itself"),
        ("    prompt: tone.md\n    rule: {max_length: 5}", 3, "exactly one"),
        ("    failure: Rude", 3, "exactly one"),
        ("    prompt: nope.md", 6, "no file `nope.md`"),
        ("    prompt: tone.md\n    prompt: tone.md", 7, "appears twice"),
        ("    prompt: tone.md\n    show: [input, label]", 7, "never sees `label`"),
        ("    prompt: tone.md\n    show: [input, outptu]", 7, "No trace has the field `outptu`"),
        ("    prompt: tone.md\n    examples: [nope]", 7, "No golden trace has the id `nope`"),
        ("    prompt: tone.md\n    examples: [caught-0]", 7, "not a labelled `train` trace"),
        ("    prompt: tone.md\n    waivers: [a]", 7, "its reason"),
        ("    prompt: tone.md\n    reference: tone", 7, "cycle"),
        ("    verdict: {field: label}", 3, "label's own field"),
        ("    verdict: {field: nope}", 6, "No trace has the field `nope`"),
        ("    rule: {must_match: '('}", 6, "regular expression"),
        ("    rule: {}", 6, "checks nothing"),
        ("    rule: {json_schema: {type: nope}}", 6, "JSON Schema"),
        ("    python: nope:judge", 6, "Cannot load"),
        ("    prompt: tone.md\nlimits: {FATAL: 1}", 7, "always blocks"),
        ("    prompt: [tone.md\n  x: 1", 7, "Not valid YAML"),
    ],
)
def test_a_config_error_names_its_line_and_fix(project, rest, line, words):
    set_up(project)
    project.write("evalbot.yml", f"{HEAD}{rest}\n")
    message = refusal(project)
    assert f"evalbot.yml:{line}: " in message
    assert words in message


@pytest.mark.parametrize(
    ("row", "words"),
    [
        (trace("caught-0", "fail"), "Duplicate id `caught-0`, first seen at golden.jsonl:1"),
        (trace("", "fail"), "no id"),
        (trace("x", "maybe"), "neither `pass` nor `fail`"),
        (trace("x", True), "ambiguous"),
        (trace("x", 1), "fail: [...]"),
        (trace("x", "fail", severity="high"), "Unknown severity `high`"),
        (trace("x", "fail", split="validation"), "Unknown split"),
        (trace("x", "fail", input="", output=" "), "nothing in"),
    ],
)
def test_a_trace_error_names_its_line(project, row, words):
    set_up(project, [*golden(), row])
    message = refusal(project)
    assert "golden.jsonl:9: " in message
    assert words in message


@pytest.mark.parametrize(
    ("rows", "keys", "words"),
    [
        ([], {}, "holds no traces"),
        (golden(), {"golden": "nope/*.jsonl"}, "No file matches"),
        (golden(caught=0), {}, "labelled `fail`"),
        ([trace("t", "pass", split="train"), *golden(cleared=0)], {}, "labelled `pass`"),
        (golden(), {"label": {"field": "lable"}}, "No trace has a label in `lable`"),
    ],
)
def test_no_evidence_is_refused(project, rows, keys, words):
    set_up(project, rows, "verdict", **keys)
    assert words in refusal(project)


@pytest.mark.parametrize("text", ["", "[]", "judges: {}", "\x00", "judges:\n  tone:\n", "judges: &a [*a]"])
def test_a_config_with_no_judge_is_refused(project, text):
    project.write("evalbot.yml", text)
    assert "evalbot.yml" in refusal(project)


def test_ids_and_labels_in_yaml_stay_text(project):
    project.write("g.csv", "id,ok,tool\n007,no,yes\n7,no,no\n1e3,yes,yes\nNA,no,no\n")
    project.config("""
        judges:
          base: &base
            severity: risky
            golden: g.csv
            label: {field: ok, fail: [no], pass: yes}
            verdict: {field: tool, fail: [no], pass: [yes]}
            waivers: {007: Unclear}
            budget:
          copy: {<<: *base, severity: FATAL}
    """)
    result = report(project, "check")
    assert (result["status"], [cells(judge) for judge in result["judges"]]) == ("pass", [(2, 1, 0, 1)] * 2)


def test_label_values_compare_as_text(project):
    labels = [1, "1", 1.0, "1.0", 0, False]
    rows = [trace(n, label, "fail" if n < 4 else "pass") for n, label in enumerate(labels)]
    set_up(project, rows, "verdict", label={"fail": [1], "pass": ["0", False]})
    assert cells(report(project, "check")["judges"][0]) == (4, 0, 0, 2)


def test_the_published_schema_is_current_and_fits_real_configs(project):
    schema = json.loads((ROOT / "docs" / "evalbot.schema.json").read_text())
    assert project.cli("schema").json == schema
    validator = jsonschema_rs.validator_for(schema)
    configs = [*ROOT.glob("examples/*/evalbot.yml"), ROOT / "evalbot/init/templates/evalbot.yml"]
    configs = [YAML(typ="safe").load(file) for file in configs if file.parent.name != "workflows"]
    assert [list(validator.iter_errors(config)) for config in configs] == [[]] * len(configs)
    assert not validator.is_valid(configs[0] | {"limts": {}})


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("    temperature: 0", "Unknown key `temperature` in `judges.tone`. Put it in a judge's `params`"),
        ("    params: {a: !!bool x}", "Not valid YAML"),
        ("prices: {judge-1: {input: inf, output: 1}}", "finite"),
        ("---\na: b", "expected a single document"),
    ],
)
def test_a_value_that_people_get_wrong_is_explained(project, line, words):
    set_up(project)
    project.write("evalbot.yml", f"{project.read('evalbot.yml')}{line}\n")
    assert words in refusal(project)


def test_a_config_that_a_json_writer_made_keeps_its_emoji(project):
    set_up(project)
    project.config(json.dumps({"judges": {"tone": judge("rule", failure="Rude 😠", waivers={"😠": "Old"})}}))
    tone = report(project, "check")["judges"][0]
    assert (tone["failure"], tone["waivers"][0]["id"]) == ("Rude 😠", "😠")


@pytest.mark.parametrize("command", [["run", "--traces"], ["monitor"], ["import"]])
def test_an_unset_variable_names_no_traces(project, command):
    set_up(project, kind="rule")
    assert "path of the traces is empty" in refusal(project, *command, "")


@pytest.mark.parametrize("parent", ["", "labels."])
def test_a_misspelt_rater_is_not_outvoted_in_silence(project, parent):
    votes = [{"first": row["label"], "second": row["label"]} for row in golden()]
    rows = [row | ({"labels": vote} if parent else vote) for row, vote in zip(golden(), votes, strict=True)]
    set_up(project, rows, "verdict", label={"field": [f"{parent}first", f"{parent}secnd"]})
    assert f"Did you mean `{parent}second`?" in refusal(project)
    set_up(project, rows, "verdict", label={"field": [f"{parent}{r}" for r in ("first", "second", "third")]})
    assert report(project, "check")["status"] == "pass"


@pytest.mark.parametrize("content", ['"BAD \\ud83d"', "[" * 600 + '"BAD"' + "]" * 600], ids=["emoji", "deep"])
def test_messages_in_a_cell_that_cannot_be_unpacked_stay_text(project, model, content):
    messages = f'[{{"role": "assistant", "content": {content}}}]'
    rows = [*golden(), trace("odd", "fail", output="", messages=messages)]
    set_up(project, rows)
    assert cells(report(project, "run")["judges"][0]) == (5, 0, 0, 4)
    assert any(messages in request.last for request in model.requests)
    set_up(project, rows, "rule")
    if "ud83d" in content:  # A rule reads half an emoji as a replacement character.
        assert cells(report(project, "check")["judges"][0]) == (5, 0, 0, 4)
    else:
        assert "cannot read `messages`" in refusal(project)


@pytest.mark.parametrize("file", ["golden.jsonl", "tone.md", "evalbot.yml"])
@pytest.mark.parametrize("command", ["check", "run", "calibrate", "compare tone", "monitor live.jsonl"])
def test_a_report_never_overwrites_an_input(project, command, file):
    set_up(project)
    project.traces("live.jsonl", golden())
    before = project.read(file)
    assert "would overwrite" in refusal(project, *command.split(), "--output", file)
    assert project.read(file) == before


def test_a_timeout_must_be_a_number(project):
    set_up(project)
    assert "--timeout" in refusal(project, "run", "--timeout", "nan")


@pytest.mark.parametrize("line", ["    severity:\xa0RISKY", "\tseverity: RISKY"])
def test_a_space_that_yaml_does_not_take_is_named(project, line):
    project.write("evalbot.yml", f"judges:\n  tone:\n{line}\n    golden: golden.jsonl\n")
    assert "Line 3 has a tab or a non-breaking space" in refusal(project)
