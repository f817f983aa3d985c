import random
import threading

import pytest

from tests.scenarios import RECORD, cells, golden, report, set_up
from tests.standins.model import DROP, HANG, Completion, api_error, fail_when_bad, verdict
from tests.standins.server import Response


def tries(model, words):
    return sum(words in request.last for request in model.requests)


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (api_error(401, "Incorrect API key: sk-standin-model-key"), "OPENAI_API_KEY"),
        (api_error(400, "API key not valid."), "OPENAI_API_KEY"),
        (api_error(402, "Insufficient credits"), "balance"),
        (api_error(400, "Your credit balance is too low to access the Anthropic API."), "balance"),
        (Response(200, {"error": {"code": 401, "message": "Invalid API key"}}), "OPENAI_API_KEY"),
        (Response(200, {"error": {"code": "insufficient_quota", "message": "Pay up"}}), "quota"),
        (api_error(429, type="insufficient_quota"), "quota"),
        (api_error(429, code="project_spend_limit_exceeded"), "quota"),
        (api_error(429, headers={"retry-after": "3600"}), "wait 3,600 s"),
        (api_error(400, "Invalid response_format"), "set `response_format`"),
        (api_error(400, "Unsupported parameter: 'temperature'"), "`params`"),
    ],
)
def test_what_no_retry_can_mend_stops_the_run_at_once(project, model, reply, words):
    model.reply = lambda request: reply
    set_up(project, golden(caught=50, cleared=50), params={"temperature": 0})
    result = report(project, "run", "--concurrency", "4")
    assert (result["status"], cells(result["judges"][0])) == ("undecided", (0, 0, 0, 0))
    assert words in result["stopped"]
    assert len(model.requests) <= 4


@pytest.mark.parametrize("status", [200, 400, 401])
def test_the_key_is_written_nowhere(project, model, status):
    key = model.api_key
    model.reply = lambda request: verdict("pass", f"I saw {key}") if status == 200 else api_error(status, key)
    set_up(project)
    assert key not in project.cli("run", "--format", "json").output
    assert not [
        path for path in project.root.rglob("*") if path.is_file() and key.encode() in path.read_bytes()
    ]


def test_an_unknown_model_lists_those_that_are_served(project, model):
    model.reply = lambda request: api_error(404, "No such model", code="model_not_found")
    model.models = [*(f"embed-{n}" for n in range(30)), "models/judge-2", "::error::x y"]
    set_up(project)
    stopped = report(project, "run")["stopped"]
    assert "does not serve the model `judge-1` (HTTP 404). It serves `judge-2`, " in stopped
    assert "and 19 more. Change `model`, or first try one with `evalbot compare --model" in stopped
    assert [request.method for request in model.requests].count("GET") == 1
    model.models = None
    assert project.cli("run").stdout.count("check the address") == 1


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (api_error(403, "Request blocked: prompt injection patterns detected"), "guardrail"),
        (api_error(400, "The response was filtered.", code="content_filter"), "content filter"),
        (Response(403, "<html>Forbidden</html>"), "blocked the trace"),
        (
            Response(
                200, {"error": {"code": 403, "message": "Flagged", "metadata": {"input": "invalid_api_key"}}}
            ),
            "guardrail",
        ),
    ],
)
def test_a_blocked_trace_holds_up_no_other(project, model, reply, cause):
    model.reply = lambda request: reply if "caught-0" in request.last else fail_when_bad(request)
    set_up(project)
    result = report(project, "run", "--concurrency", "1")
    assert (result.get("stopped"), cells(result["judges"][0])) == (None, (3, 0, 0, 4))
    assert (cause in result["judges"][0]["problems"][0]["cause"], tries(model, "caught-0")) == (True, 1)


def test_a_firewall_stops_the_run_and_is_no_bad_key(project, model):
    model.reply = lambda request: api_error(403, "Access denied due to Virtual Network/Firewall rules.")
    set_up(project)
    assert "Check its firewall" in report(project, "run", "--concurrency", "1")["stopped"]
    assert len(model.requests) == 2


@pytest.mark.parametrize(
    "reply",
    [
        Response(200, {"error": {"code": 502, "message": "Provider returned error"}}),
        Response(200, {"error": {"code": "rate_limit_exceeded", "message": "Slow down"}}),
        Response(200, {"error": {"message": "Upstream failed"}}),
        Response(200, {"choices": [{"finish_reason": "error", "error": {"code": 429, "message": "Busy"}}]}),
        api_error(402, "Too much in flight", headers={"retry-after": "0"}),
    ],
)
def test_a_passing_fault_is_tried_again_however_it_comes(project, model, reply):
    faults = [reply] * 3
    model.reply = lambda request: faults.pop() if faults else fail_when_bad(request)
    set_up(project)
    assert report(project, "run", "--concurrency", "1")["status"] == "pass"


def test_a_dropped_connection_is_tried_again(project, model):
    faults = [DROP, api_error(503)]
    model.reply = lambda request: faults.pop() if faults else fail_when_bad(request)
    set_up(project)
    assert report(project, "run")["status"] == "pass"


def test_with_three_calls_in_ten_refused_every_trace_gets_its_verdict(project, model):
    dice = random.Random(7)
    refusal = api_error(429, headers={"retry-after-ms": "5"})
    model.reply = lambda request: refusal if dice.random() < 0.3 else fail_when_bad(request)
    set_up(project, golden(caught=100, cleared=100))
    assert cells(report(project, "run")["judges"][0]) == (100, 0, 0, 100)


def test_retry_after_is_honoured(project, model, clock):
    times = []

    def reply(request):
        if "caught-0" in request.last:
            times.append(clock.now)
        return api_error(429, headers={"retry-after": "1"}) if len(times) == 1 else fail_when_bad(request)

    model.reply = reply
    set_up(project)
    assert report(project, "run", "--concurrency", "1", env={"EVALBOT_PATIENCE": None})["status"] == "pass"
    assert times[1] - times[0] >= 1


def test_being_rate_limited_lowers_the_concurrency(project, model, clock):
    together, in_flight = threading.Barrier(8, timeout=30), []

    def reply(request):
        if len(model.requests) <= 8:
            together.wait()
            return api_error(429, headers={"retry-after-ms": "500"})
        in_flight.append(clock.started - clock.finished)
        return fail_when_bad(request)

    model.reply = reply
    set_up(project)
    assert report(project, "run", "--concurrency", "8")["status"] == "pass"
    assert max(in_flight) <= 5


def test_calls_run_at_once_up_to_the_limit(project, model):
    together = threading.Barrier(4, timeout=30)
    model.reply = lambda request: (together.wait(), fail_when_bad(request))[1]
    set_up(project)
    assert report(project, "run", "--concurrency", "4")["status"] == "pass"
    assert model.peak_concurrency == 4


def test_a_hung_endpoint_meets_a_deadline(project, model, clock):
    def reply(request):
        clock.now += 1
        return HANG

    model.reply = reply
    set_up(project, golden(caught=50, cleared=50))
    result = report(project, "run", "--timeout", "0.2", "--concurrency", "4")
    assert (result["status"], "timed out" in result["stopped"]) == ("undecided", True)
    assert len(model.requests) < 20
    assert not (project / RECORD).exists()


def test_waiting_in_a_local_models_queue_is_no_timeout(project, model, clock):
    one_at_a_time = threading.Lock()

    def reply(request):
        with one_at_a_time:
            while clock.finished < clock.now and not model.closing.wait(0.001):
                pass  # Each answer takes a second, which starts once the last has been read.
            clock.now += 1
        return fail_when_bad(request)

    model.reply = reply
    set_up(project, golden(caught=8, cleared=8))
    result = report(project, "run", "--timeout", "3")
    assert (result["status"], len(model.requests)) == ("pass", 16)


@pytest.mark.parametrize(
    "url",
    ["127.0.0.1:9", "http://127.0.0.1:9x/v1", "http://127.0.0.1:99999", "http://", "http://127.0.0.1:9/\x01"],
)
def test_a_mistyped_address_is_named(project, url):
    set_up(project)
    result = report(project, "run", env={"OPENAI_API_KEY": "k", "OPENAI_BASE_URL": url})
    assert "`OPENAI_BASE_URL` is not set to an http or https address" in result["stopped"]


def test_a_trace_above_the_limit_on_tokens_a_minute_holds_up_no_other(project, model):
    refusal = api_error(429, "Request too large for judge-1 on tokens per min (TPM)")
    model.reply = lambda request: refusal if "BAD" in request.last else "pass"
    set_up(project)
    tone = report(project, "run", "--concurrency", "1")["judges"][0]
    assert (tone["errors"], cells(tone), len(model.requests)) == (4, (0, 0, 0, 4), 8 + 1)


def test_an_answer_in_parts_is_read_without_its_thinking(project, model):
    def reply(request):
        thinking = {"type": "thinking", "text": verdict("pass").content}
        answer = {"type": "text", "text": verdict(fail_when_bad(request)).content}
        return Completion([thinking, answer])

    model.reply = reply
    set_up(project)
    assert cells(report(project, "run")["judges"][0]) == (4, 0, 0, 4)
