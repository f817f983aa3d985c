"""Each recipe in docs/reference/models.md, against a stand-in with that provider's documented habits."""

import json
import re
from urllib.parse import urlsplit

import pytest

from evalbot.llm.endpoints import DEFAULT_MODEL
from tests.real.tools import ROOT
from tests.scenarios import cells, report, set_up
from tests.standins.model import Completion, api_error, fail_when_bad, verdict
from tests.standins.server import Response

ROWS = re.findall(
    r"^\| (\w+) \| `(http\S+)` \| `(\S+)` \|", (ROOT / "docs/reference/models.md").read_text(), re.MULTILINE
)
RECIPES = {provider: (urlsplit(address).path, model) for provider, address, model in ROWS}


def answer(request):
    return verdict(fail_when_bad(request)).content


def google_error(code, status, message, **more):
    return Response(code, [{"error": {"code": code, "message": message, "status": status, **more}}])


RETRY_INFO = {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "0.05s"}
# For each provider: how it answers, a fault that passes, and one that stops the run, with its cause.
HABITS = {
    "OpenAI": (
        lambda r: Completion(answer(r)),
        api_error(429, "Rate limit reached", code="rate_limit_exceeded", headers={"retry-after-ms": "20"}),
        (api_error(429, "You exceeded your current quota", type="insufficient_quota"), "is spent"),
    ),
    "Azure": (
        lambda r: Completion(answer(r), body={"prompt_filter_results": [{"prompt_index": 0}]}),
        api_error(429, "Please retry after 86400 seconds.", code="429", headers={"retry-after": "86400"}),
        (api_error(404, "The API deployment does not exist.", code="DeploymentNotFound"), "no deployment"),
    ),
    "Anthropic": (
        lambda r: Completion(f"Here is my assessment:\n\n```json\n{answer(r)}\n```"),
        api_error(529, "Overloaded", type="overloaded_error"),
        (api_error(400, "Your credit balance is too low.", type="invalid_request_error"), "is spent"),
    ),
    "Gemini": (
        lambda r: Completion(json.dumps(json.loads(answer(r)), indent=2)),
        google_error(429, "RESOURCE_EXHAUSTED", "You exceeded your current quota.", details=[RETRY_INFO]),
        (google_error(400, "INVALID_ARGUMENT", "Please pass a valid API key"), "rejected the API key"),
    ),
    "Bedrock": (
        lambda r: Completion(f'<reasoning>It could be {{"verdict": "pass"}}.</reasoning>{answer(r)}'),
        Response(429, {"message": "Too many tokens, please wait before trying again."}),
        (Response(400, {"message": "The provided model identifier is invalid."}), "does not serve"),
    ),
    "OpenRouter": (
        lambda r: Completion(answer(r), message={"reasoning": "Let me see."}),
        Response(
            200, {"error": {"code": 502, "message": "Provider returned error", "metadata": {"raw": "Down"}}}
        ),
        (Response(402, {"error": {"code": 402, "message": "Insufficient credits"}}), "is spent"),
    ),
    "vLLM": (
        lambda r: Completion(f"Let me see.\n</think>\n\n{answer(r)}"),
        api_error(503, "The engine is starting.", type="ServiceUnavailableError", code=503),
        (
            api_error(404, "The model `x` does not exist.", type="NotFoundError", code=404),
            "It serves `judge-1`",
        ),
    ),
    "Ollama": (
        lambda r: Completion(
            answer(r), message={"reasoning": "Hm."}, body={"system_fingerprint": "fp_ollama"}
        ),
        api_error(503, "server busy, please try again.  maximum pending requests exceeded", type="api_error"),
        (api_error(404, "model 'x' not found", type="not_found_error"), "It serves `judge-1`"),
    ),
}


@pytest.mark.parametrize("provider", HABITS)
def test_the_recipe_works_through_a_passing_fault_and_names_a_lasting_one(project, model, provider):
    model.route, name = RECIPES[provider]
    reply, passing, (lasting, cause) = HABITS[provider]
    run = ("run", "--fresh", "--concurrency", "1")
    env = {"OPENAI_BASE_URL": model.origin + model.route}
    set_up(project, top={"model": name})

    model.reply = lambda request: passing if len(model.requests) in (2, 3) else reply(request)
    assert cells(report(project, *run, env=env)["judges"][0]) == (4, 0, 0, 4)
    caching = ["prompt_cache_options"] if DEFAULT_MODEL in name else []
    assert {(r.body["model"], r.headers["authorization"], *r.body) for r in model.requests} == {
        (name, f"Bearer {model.api_key}", "model", "messages", "response_format", *caching)
    }

    model.reply = lambda request: lasting
    result = report(project, *run, env=env)
    assert (cause in result["stopped"], result["usage"]["calls"]) == (True, 1)


@pytest.mark.parametrize("end", ["", "/", "/chat/completions"])
def test_an_azure_address_keeps_its_version(project, model, end):
    model.route = "/openai/deployments/mine"
    set_up(project)
    env = {"OPENAI_BASE_URL": f"{model.origin}{model.route}{end}?api-version=2024-10-21"}
    assert report(project, "run", env=env)["status"] == "pass"
    assert {(r.query["api-version"], r.headers["api-key"]) for r in model.requests} == {
        ("2024-10-21", model.api_key)
    }


def test_the_recipe_for_openai_names_the_model_that_init_writes():
    assert RECIPES["OpenAI"][1] == DEFAULT_MODEL
