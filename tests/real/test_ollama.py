"""The protocol, against a real model server."""

import pytest

from tests.scenarios import RECORD, golden, judge, report, set_up, trace

pytestmark = pytest.mark.real_model

# So small a model answers in brief only when it is shown how.
EXAMPLES = [
    trace("rude", "fail", split="train", note="It is rude."),
    trace("polite", "pass", split="train", note="It is polite."),
]
PIXEL = (
    "data:image/png;base64,"
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="
)
KEYS = {"examples": ["rude", "polite"], "params": {"temperature": 0, "max_tokens": 100}}


def test_a_real_model_fills_the_record_and_a_second_run_makes_no_call(project, ollama):
    set_up(project, EXAMPLES + golden(caught=2, cleared=2), model=ollama.model, **KEYS)
    first = report(project, "run", "--concurrency", 1, env=ollama.env)
    # These prompts fit any window, so no call looks for truncation.
    assert (sum(first["judges"][0]["matrix"].values()), first["usage"]["calls"]) == (4, 4)
    assert first["usage"]["prompt_tokens"] > first["usage"]["completion_tokens"] > 0
    assert {line["model"] for line in project.read_jsonl(RECORD)} == {ollama.model}

    record = project.read(RECORD)
    second = report(project, "run", env=ollama.env)
    assert (second["usage"]["calls"], second["judges"], project.read(RECORD)) == (0, first["judges"], record)


def test_a_cascade_reads_its_confidence_from_real_log_probabilities(project, ollama):
    set_up(project, EXAMPLES + golden(caught=1, cleared=1))
    stage = judge(model=ollama.model, gate=False, **KEYS)
    cascade = judge(None, stages=[{"judge": "first", "min_confidence": 0.01}, "second"])
    project.config({"judges": {"first": stage, "second": dict(stage), "tone": cascade}})
    run = report(project, "run", "--judge", "tone", "--concurrency", 1, env=ollama.env)
    assert run["usage"]["calls"] == 2
    lines = project.read_jsonl(RECORD)
    assert [line["stage"] for line in lines] == ["first", "first"]
    assert [0 < line["confidence"] < 1 for line in lines] == [True, True]


def test_a_trace_that_the_server_cuts_in_silence_is_an_error(project, ollama):
    long = {"output": "word " * 4 * ollama.short_window}
    set_up(
        project,
        [trace("a", "fail", **long), trace("b", "pass", **long)],
        model=ollama.short_model,
        params={"max_tokens": 5},
    )
    result = report(project, "run", env=ollama.env)
    assert (result["status"], result["judges"][0]["errors"]) == ("undecided", 2)
    assert "the server truncated it" in result["judges"][0]["reasons"][0]


def test_an_example_that_the_server_drops_in_silence_is_an_error(project, ollama):
    examples = [example | {"input": "Unbelievably disappointing. " * 20} for example in EXAMPLES]
    keys = KEYS | {"params": {"max_tokens": 5}}
    set_up(project, examples + golden(caught=1, cleared=1), model=ollama.short_model, **keys)
    problems = report(project, "run", env=ollama.env)["judges"][0]["problems"]
    assert ["dropped worked examples" in problem["cause"] for problem in problems] == [True, True]


def test_an_image_that_a_text_model_is_blind_to_is_an_error(project, ollama):
    set_up(
        project,
        [trace("a", "fail", input=PIXEL), trace("b", "pass")],
        model=ollama.model,
        params={"max_tokens": 5},
    )
    assert "ignored the images" in report(project, "run", env=ollama.env)["judges"][0]["problems"][0]["cause"]


def test_an_unknown_model_stops_the_run(project, ollama):
    set_up(project, model="not-installed")
    result = report(project, "run", "--concurrency", 1, env=ollama.env)
    assert (result["status"], result["usage"]["calls"]) == ("undecided", 1)
    assert "not-installed" in result["stopped"]
    assert ollama.short_model in result["stopped"]
