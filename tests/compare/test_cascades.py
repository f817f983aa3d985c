"""Cascades in the gate, and the sweep that predicts them."""

from itertools import count
from random import Random

import pytest

from tests.compare.judged import CASCADE, by_name, compare, easy, reply, set_up, trace

THREE_STAGES = CASCADE.replace(
    "      - costly", "      - {judge: middle, min_confidence: 0.9}\n      - costly"
)
THREE_STAGES += "  middle: {severity: RISKY, prompt: third.md, model: large}\n"
COST_OF_A_SMALL_CALL = 0.00103


def gate(project):
    return project.cli("run", "--format", "json").json


def test_the_cheap_stage_decides_unless_it_is_unsure_or_errs(project, model):
    traces = [
        trace("sure", "fail", "sure:0.99"),
        trace("unsure", "fail", "sure:0.6", "fools:small"),
        trace("broken", "pass", "breaks:small"),
        trace("sure-and-wrong", "pass", "sure:0.95", "fools:small"),
    ]
    set_up(project, model, traces, CASCADE)
    [judge] = gate(project)["judges"]
    assert judge["matrix"] == {"caught": 2, "missed": 0, "false_alarms": 1, "cleared": 1}
    stages = {line["id"]: line["stage"] for line in project.read_jsonl(".evalbot/records/tone.jsonl")}
    assert stages == {"sure": "cheap", "unsure": "costly", "broken": "costly", "sure-and-wrong": "cheap"}


def test_an_error_in_the_last_stage_is_no_verdict(project, model):
    set_up(project, model, [*easy(), trace("hard", "fail", "sure:0.5", "breaks:large")], CASCADE)
    report = gate(project)
    assert (report["status"], report["judges"][0]["errors"]) == ("undecided", 1)


def test_another_minimum_confidence_stales_the_record(project, model):
    set_up(project, model, easy(), CASCADE)
    assert gate(project)["status"] == "pass"
    project.write("evalbot.yml", CASCADE.replace("0.9", "0.8"))
    assert project.cli("check").exit_code == 3


def test_without_log_probabilities_votes_give_the_confidence(project, model):
    set_up(project, model, [*easy(), trace("wavers", "fail")], CASCADE)
    turn = count()
    model.reply = lambda r: "pass" if "wavers" in r.last and next(turn) in (1, 2) else reply(r)
    sweep = compare(project).json["sweep"]
    points = {p["min_confidence"]: (p["matrix"]["missed"], p["escalated"]) for p in sweep["points"]}
    assert (sweep["confidence_from"], points[0.6], points[0.7]) == (["votes"], (1, 0), (0, 1))


@pytest.mark.parametrize("config", [CASCADE, THREE_STAGES], ids=["two stages", "three stages"])
def test_each_point_of_the_sweep_is_what_the_cascade_really_does(project, model, config):
    random = Random(0)
    marks = ["fools:small", "fools:small", "fools:third", "fools:large", "breaks:small", "", ""]
    sureness = [f"sure:{p}" for p in (0.55, 0.6, 0.75, 0.9, 0.97, 0.999, 1)]
    labels = ["fail", "pass"] * 10
    traces = [
        trace(f"t{n}", label, random.choice(marks), random.choice(sureness)) for n, label in enumerate(labels)
    ]
    set_up(project, model, traces, config)
    points = compare(project, "--min-confidence", 0.75).json["sweep"]["points"]
    with_a_trace = [request for request in model.requests if "reply-" in request.last]
    assert len(with_a_trace) == len(traces) * config.count("prompt:")
    assert len({point["escalated"] for point in points}) > 4
    for point in points:
        project.write("evalbot.yml", config.replace("0.9", str(point["min_confidence"])))
        model.requests.clear()
        real = gate(project)
        [judge] = real["judges"]
        assert (point["matrix"], point["escalated"]) == (judge["matrix"], judge["escalated"])
        # If the refusals happen to come back in a row, a call without a trace tests the endpoint.
        diagnoses = sum("reply-" not in request.last for request in model.requests)
        assert point["cost"] == pytest.approx(real["usage"]["cost"] - diagnoses * COST_OF_A_SMALL_CALL)


def test_the_sweep_counts_the_traces_that_get_no_verdict(project, model):
    set_up(project, model, [*easy(), trace("hard", "fail", "sure:0.65", "breaks:large")], CASCADE)
    points = {
        point["min_confidence"]: point["unjudged"] for point in compare(project).json["sweep"]["points"]
    }
    assert (points[0.6], points[0.7]) == (0, 1)


def test_one_stage_can_be_varied(project, model):
    traces = [trace(f"t{n}", label, "sure:0.99") for n, label in enumerate(["pass", "fail", "pass"])]
    set_up(project, model, [*traces, trace("slip", "fail", "sure:0.99", "fools:old")], CASCADE)
    assert "--stage" in compare(project, "--prompt", "new.md").stderr
    report = compare(project, "--stage", "cheap", "--prompt", "new.md", "--apply").json
    assert by_name(report)["prompt=new.md"]["tokens"] == {"small": [2000, 40]}
    assert project.read("evalbot.yml") == CASCADE.replace("old.md", "new.md", 1)


def test_without_prices_tokens_decide_only_within_one_model(project, model):
    traces = [trace(f"t{n}", label, "sure:0.8") for n, label in enumerate(["fail", "pass"] * 2)]
    set_up(project, model, traces, CASCADE.replace("model: large", "model: small").split("\n", 3)[3])
    report = compare(project, "--min-confidence", 0.6).json
    assert (report["recommended"], report["basis"]) == ("min_confidence=0.6", "tokens")
    report = compare(project, "--stage", "costly", "--model", "other").json
    assert (report["recommended"], report["basis"]) == ("current", "rank")


def test_the_sweep_names_the_errors_that_escalation_hides(project, model):
    set_up(project, model, [*easy(), trace("hard", "fail", "breaks:small")], CASCADE)
    errors = compare(project).json["sweep"]["errors"]
    assert {stage: sum(causes.values()) for stage, causes in errors.items()} == {"cheap": 1, "costly": 0}
    words = " ".join(project.cli("compare", "tone").stdout.split())
    assert "`cheap` gave 1 error" in words
    assert "No other variant was tried" in words


def test_the_sweep_points_to_the_lowest_minimum_within_budget(project, model):
    slips = [trace(f"x{n}", "fail", "fools:small", "sure:0.92") for n in range(2)]
    set_up(project, model, [*easy(), *slips], CASCADE)
    assert "is `--min-confidence 0.95`." in project.cli("compare", "tone").stdout
    assert compare(project, "--min-confidence", 0.95).json["recommended"] == "min_confidence=0.95"
