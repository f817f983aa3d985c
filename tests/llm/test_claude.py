"""Claude models through Anthropic's own Messages API."""

import subprocess
import sys

import pytest

from tests.scenarios import RECORD, cells, judge, report, set_up, trace
from tests.standins.claude import claude_error
from tests.standins.model import Completion, fail_when_bad, verdict

CLAUDE = {"model": "claude-haiku-5-5"}


def test_anthropics_key_alone_gives_a_first_run(project, claude):
    set_up(project, top=CLAUDE)
    result = report(project, "run")
    assert (result["status"], cells(result["judges"][0])) == ("pass", (4, 0, 0, 4))
    request = claude.requests[0]
    assert request.headers["authorization"] == f"Bearer {claude.api_key}"
    assert request.body["output_config"]["format"]["schema"]["required"] == ["reasoning", "verdict"]
    assert report(project, "check", env={"ANTHROPIC_API_KEY": None})["status"] == "pass"


def test_with_no_key_it_names_anthropics(project, claude):
    set_up(project, top=CLAUDE)
    assert (
        "`ANTHROPIC_API_KEY` is not set" in report(project, "run", env={"ANTHROPIC_API_KEY": ""})["stopped"]
    )


@pytest.mark.parametrize("keys", [{}, {"endpoint": "gateway"}])
def test_a_gateway_is_never_bypassed_and_never_sees_anthropics_key(project, model, claude, keys):
    prefix = "EVALBOT_GATEWAY" if keys else "OPENAI"
    env = {f"{prefix}_BASE_URL": model.url, f"{prefix}_API_KEY": model.api_key}
    set_up(project, top=CLAUDE, **keys)
    assert report(project, "run", env=env)["status"] == "pass"
    assert not claude.requests
    assert all(claude.api_key not in str(request.headers) for request in model.requests)


def test_both_protocols_ask_in_the_same_words_and_share_a_record(project, model, claude):
    set_up(project, top=CLAUDE)
    project.cli("run", "--concurrency", "1", env=model.env)
    assert report(project, "run")["usage"]["calls"] == 0
    project.cli("run", "--concurrency", "1", "--fresh")
    assert [request.text for request in claude.requests] == [request.text for request in model.requests]


def test_params_get_anthropics_names(project, claude):
    params = {"reasoning_effort": "low", "max_completion_tokens": 900}
    set_up(project, top=CLAUDE, params=params, response_format="json_object")
    assert report(project, "run")["status"] == "pass"
    body = claude.requests[0].body
    assert (body["output_config"], body["max_tokens"]) == ({"effort": "low"}, 900)


def test_a_param_that_it_does_not_take_stops_the_run_in_its_own_words(project, claude):
    set_up(project, top=CLAUDE, params={"seed": 1})
    stopped = report(project, "run")["stopped"]
    assert "`seed: Extra inputs are not permitted`. Check the judge's `params`" in stopped


def test_images_go_as_images(project, claude):
    urls = ["data:image/png;base64,AAAA", "https://example.com/a.png"]
    content = [{"type": "image_url", "image_url": {"url": url}} for url in urls]
    rows = [trace("a", "fail", input=[{"role": "user", "content": content}]), trace("b", "pass")]
    set_up(project, rows, top=CLAUDE)
    project.cli("run", "--concurrency", "1")
    assert [block["source"] for _, block in claude.requests[0].blocks if block["type"] == "image"] == [
        {"type": "base64", "media_type": "image/png", "data": "AAAA"},
        {"type": "url", "url": urls[1]},
    ]


@pytest.mark.parametrize(
    ("stop_reason", "cause"),
    [
        ("max_tokens", "token limit"),
        ("refusal", "refused"),
        ("model_context_window_exceeded", "too long"),
        ("schema_enforcement_failed", "schema"),
    ],
)
def test_an_unfinished_reply_is_no_verdict(project, claude, stop_reason, cause):
    claude.reply = lambda request: Completion(verdict("pass").content, finish_reason=stop_reason)
    set_up(project, top=CLAUDE)
    result = report(project, "run")
    assert (result["status"], cause in result["judges"][0]["problems"][0]["cause"]) == ("undecided", True)
    assert not (project / RECORD).exists()


@pytest.mark.parametrize(
    ("error", "words"),
    [
        (claude_error(401, "authentication_error", "invalid x-api-key"), "API key in `ANTHROPIC_API_KEY`"),
        (claude_error(400, "invalid_request_error", "Your credit balance is too low."), "is spent"),
        (claude_error(404, "not_found_error", "model: claude-haiku-9"), "It serves `claude-haiku-5-5`"),
        (
            claude_error(400, "invalid_request_error", "anthropic-workspace-id is required"),
            "`ANTHROPIC_CUSTOM_HEADERS`",
        ),
    ],
)
def test_it_has_the_same_retry_policy(project, claude, error, words):
    passing = [claude_error(529, "overloaded_error", "Overloaded"), claude_error(429, "rate_limit_error", "")]
    claude.reply = lambda request: passing.pop() if passing else fail_when_bad(request)
    set_up(project, top={"model": "claude-haiku-9"})
    assert report(project, "run")["status"] == "pass"
    claude.reply = lambda request: error
    assert words in report(project, "run", "--fresh")["stopped"]


def test_a_cascades_first_stage_votes(project, claude):
    set_up(project)
    names = ("claude-haiku-5-5", "claude-opus-5-6")
    stages = {name: {"severity": "RISKY", "prompt": "tone.md", "model": name} for name in names}
    project.config({"judges": stages | {"tone": judge(None, stages=list(names))}})
    assert report(project, "run")["status"] == "pass"
    assert [request.body["model"] for request in claude.requests] == [names[0]] * 24


def test_each_sdk_is_loaded_only_to_call_its_own_provider(project, claude):
    set_up(project, top=CLAUDE)
    loaded = []
    for command in (["run", "--dry-run"], ["run"], ["run"], ["check"]):
        program = [sys.executable, "-X", "importtime", "-m", "evalbot", *command]
        log = subprocess.run(program, cwd=project.root, capture_output=True, text=True, check=False).stderr
        loaded.append({line.rpartition(" ")[2] for line in log.splitlines()} & {"openai", "anthropic"})
    assert loaded == [set(), {"anthropic"}, set(), set()]
