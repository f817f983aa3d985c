"""An outage is waited out for two minutes."""

import pytest

from tests.scenarios import asked, cells, golden, judge, report, set_up
from tests.standins.model import DROP, Completion, api_error, fail_when_bad
from tests.standins.server import Response

RUN = ("run", "--timeout", "9999")


@pytest.fixture(autouse=True)
def default_wait(monkeypatch, isolated_environment):
    monkeypatch.delenv("EVALBOT_PATIENCE", raising=False)


def outage(model, clock, fault, seconds, after=5):
    """Every call fails for that long, once `after` calls have been answered."""
    began = []

    def reply(request):
        if len(model.requests) > after and not began:
            began.append(clock.now)
        return fault if began and clock.now - began[0] < seconds else fail_when_bad(request)

    model.reply = reply
    return began


@pytest.mark.parametrize(
    ("fault", "seconds"),
    [
        (api_error(429), 60),
        (api_error(429, headers={"retry-after": "1"}), 60),
        (api_error(429, headers={"retry-after": "86400"}), 60),
        (api_error(500), 100),
        (api_error(503), 4),
        (DROP, 30),
    ],
    ids=["429", "too short a wait", "too long a wait", "500", "a blip", "no connection"],
)
def test_an_outage_is_ridden_out_and_loses_no_trace(project, model, clock, fault, seconds):
    outage(model, clock, fault, seconds)
    set_up(project, golden(caught=10, cleared=10))
    outcome = project.cli(*RUN, "--format", "json")
    assert cells(outcome.json["judges"][0]) == (10, 0, 0, 10)
    assert seconds < 10 or "s of at most 120 s" in outcome.stderr
    assert len(model.requests) < 100


@pytest.mark.parametrize("fault", [api_error(429), api_error(500), Response(200, {"error": {"code": 502}})])
def test_after_two_minutes_the_run_stops(project, model, clock, fault):
    began = outage(model, clock, fault, 1e9)
    set_up(project, golden(caught=100, cleared=100))
    result = report(project, *RUN)
    assert (result["status"], result["stopped"].endswith("for 120 s.")) == ("undecided", True)
    assert 120 <= round(clock.now - began[0]) < 130
    assert len(model.requests) < 100


def test_traces_that_upset_the_server_get_a_few_tries_and_are_not_green(project, model):
    model.reply = lambda request: api_error(500) if "BAD" in request.last else "pass"
    set_up(project, golden(caught=6))
    for run in (1, 2):  # The second has no other trace to show that the endpoint works.
        result = report(project, *RUN, "--concurrency", "2")
        assert (result["status"], result.get("stopped"), result["judges"][0]["errors"]) == (
            "undecided",
            None,
            6,
        )
        assert sum("BAD" in request.last for request in model.requests) == run * 6 * 4
    model.reply = fail_when_bad
    assert len(asked(model, project)) == 6


def test_an_address_that_never_answered_is_given_up_early(project):
    set_up(project)
    stopped = report(project, *RUN, env={"OPENAI_API_KEY": "k"})["stopped"]
    assert stopped == "Stopped: no connection to `OPENAI_BASE_URL` for 10 s."


def cascade(project):
    set_up(project)
    stages = {name: {"severity": "RISKY", "prompt": "tone.md", "model": name} for name in ("cheap", "costly")}
    project.config({"judges": stages | {"tone": judge(None, stages=["cheap", "costly"])}})


@pytest.mark.parametrize(
    ("fault", "cause"), [(api_error(500), "HTTP 500"), (Completion("Hm."), "JSON object")]
)
def test_a_cheap_stage_that_always_fails_is_reported(project, model, fault, cause):
    model.reply = lambda request: fault if request.body["model"] == "cheap" else fail_when_bad(request)
    cascade(project)
    result = report(project, *RUN)
    (note,) = result["usage"]["notes"]
    assert (result["status"], cause in note) == ("pass", True)
    assert "`cheap` gave no verdict on 8 of 8 traces" in project.cli(*RUN, "--fresh").stdout


def test_a_stage_whose_endpoint_refuses_logprobs_votes_instead(project, model):
    refusal = Response(400, [{"error": {"code": 400, "message": "Logprobs is not enabled for this model"}}])
    model.reply = lambda request: refusal if "logprobs" in request.body else fail_when_bad(request)
    cascade(project)
    assert report(project, *RUN)["status"] == "pass"
    assert {request.body["model"] for request in model.requests} == {"cheap"}
