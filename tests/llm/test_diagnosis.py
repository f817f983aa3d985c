"""An error names its real cause."""

import json

import pytest

from tests.llm.test_outages import cascade
from tests.scenarios import cells, golden, judge, report, set_up, trace
from tests.standins.model import Completion, api_error, fail_when_bad
from tests.standins.server import Response

NO_HOST = api_error(404, "No endpoints found that can handle the requested parameters.", code=404)


@pytest.mark.parametrize(
    ("status", "words"),
    [
        (400, "The header anthropic-workspace-id is required for this key."),
        (400, "anthropic-workspace-id is required when authenticating with an identity-linked API key"),
        (404, "No endpoints found matching your data policy."),
        (404, "No endpoints available matching your guardrail restrictions and data policy."),
        (400, "max_tokens is too large: 900000."),
        (422, "Nein."),
        (401, "No auth credentials found"),
    ],
)
def test_a_refusal_that_a_neutral_trace_gets_too_stops_the_run(project, model, status, words):
    model.reply = lambda request: api_error(status, words, type="invalid_request_error")
    set_up(project, golden(caught=150, cleared=150))
    result = report(project, "run", "--concurrency", "4")
    assert f"even one without a trace (HTTP {status}). It said: `{words.rstrip('.')}`." in result["stopped"]
    assert len(model.requests) <= 4 + 2
    assert all("every call" in problem["cause"] for problem in result["judges"][0]["problems"])


def test_it_does_so_for_one_judge_whose_model_has_answered_another(project, model):
    refusal = api_error(400, "max_tokens is too large")
    model.reply = lambda request: refusal if "max_tokens" in request.body else fail_when_bad(request)
    set_up(project)
    project.config({"model": "judge-1", "judges": {"a": judge(), "b": judge(params={"max_tokens": 900000})}})
    assert "in the judge's `params`" in report(project, "run", "--concurrency", "1")["stopped"]


def test_it_does_so_when_the_refusals_begin_in_the_middle_of_a_run(project, model):
    refusal = api_error(400, "Budget has been exceeded!")
    model.reply = lambda request: refusal if len(model.requests) > 10 else fail_when_bad(request)
    set_up(project, golden(caught=150, cleared=150))
    assert "Budget has been exceeded!" in report(project, "run", "--concurrency", "1")["stopped"]
    assert len(model.requests) < 20


def test_traces_that_are_all_refused_for_their_own_sake_stop_nothing(project, model):
    model.reply = lambda request: api_error(400, "Nein.") if "reply to" in request.last else "pass"
    set_up(project)
    result = report(project, "run")
    assert (result.get("stopped"), result["judges"][0]["errors"]) == (None, 8)


@pytest.mark.parametrize("status", [401, 422])
def test_the_stop_quotes_no_trace_when_the_endpoint_echoes_the_prompt(project, model, status):
    model.reply = lambda request: api_error(status, f"Invalid: {request.text[-250:]}")
    set_up(project, [trace("t", "fail", split="train"), *golden()], examples=["t"])
    stopped = report(project, "run")["stopped"]
    assert ("It said" in stopped, "reply to" in stopped) == (True, False)


def test_a_stage_votes_when_no_host_takes_logprobs(project, model):
    model.reply = lambda request: NO_HOST if "logprobs" in request.body else fail_when_bad(request)
    cascade(project)
    assert report(project, "run")["status"] == "pass"
    assert {request.body["model"] for request in model.requests} == {"cheap"}


def test_the_users_params_are_blamed_only_if_there_are_some(project, model):
    model.reply = lambda request: NO_HOST if {"seed", "response_format"} & {*request.body} else "pass"
    set_up(project, params={"seed": 1})
    assert "`params`" in report(project, "run")["stopped"]
    set_up(project)
    assert "`response_format`" in report(project, "run")["stopped"]


@pytest.mark.parametrize(
    "words", ["model does not support feature: structured-outputs", "Json mode is not enabled", "Bad grammar"]
)
def test_a_refusal_of_structured_output_names_response_format(project, model, words):
    model.reply = lambda request: api_error(400, words) if "response_format" in request.body else "pass"
    set_up(project)
    assert "set `response_format` to `json_object` or `none`" in report(project, "run")["stopped"]


@pytest.mark.parametrize(("query", "code"), [("", "DeploymentNotFound"), ("?api-version=2024-10-21", "404")])
def test_on_azure_the_advice_is_about_the_deployments_name(project, model, query, code):
    model.reply = lambda request: api_error(404, "Not found", code=code)
    set_up(project)
    stopped = report(project, "run", env={"OPENAI_BASE_URL": model.url + query})["stopped"]
    assert "has no deployment named `judge-1`" in stopped
    assert "It serves" not in stopped


def test_a_model_that_is_listed_is_never_said_not_to_be_served(project, model):
    model.reply = lambda request: api_error(404, "This is not a chat model.")
    set_up(project)
    assert "lists the model `judge-1`, but refused it" in report(project, "run")["stopped"]


def test_a_401_for_a_missing_role_is_told_in_its_own_words_without_the_key(project, model):
    words = "lacks the required data action `chat/completions/action`"
    model.reply = lambda request: api_error(401, f"{model.api_key}, sk-sta***-key or sk-st...-key {words}")
    set_up(project)
    stopped = report(project, "run")["stopped"]
    assert "It said: `***, *** or *** lacks the required data action 'chat/completions/action'`." in stopped
    assert "rejected the API key" not in stopped


@pytest.mark.parametrize("reasoning", [r"It quotes the fee as \$5.", r"So \(x\) is in C:\users, \\ \u12."])
def test_a_stray_backslash_loses_no_verdict(project, model, reasoning):
    model.reply = lambda request: Completion(f'{{"reasoning": "{reasoning}", "verdict": "fail"}}')
    set_up(project, golden(caught=2, cleared=1))
    assert cells(report(project, "run")["judges"][0]) == (2, 0, 1, 0)
    assert len(model.requests) == 3


@pytest.mark.parametrize("field", ["error_message", "anything"])
def test_an_error_under_other_names_is_shown(project, model, field):
    words = "The prompt is longer than this model allows."
    model.reply = lambda request: Response(200, {"error_code": 400, field: words})
    set_up(project)
    result = report(project, "run")
    assert (result["status"], words in json.dumps(result["judges"][0]["problems"])) == ("undecided", True)


@pytest.mark.parametrize(
    ("error", "words"),
    [
        (api_error(401, "A valid API key needs the role Chat User"), "needs the role Chat User"),
        (api_error(400, "The prompt is longer than this model allows."), "The rubric alone may be too long"),
    ],
)
def test_the_next_step_fits_the_cause(project, model, error, words):
    model.reply = lambda request: error
    set_up(project)
    shown = project.cli("run", "--concurrency", "1").stdout
    assert (words in shown, "with the model's key set" in shown) == (True, False)
