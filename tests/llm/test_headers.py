"""Each endpoint gets its own key and headers, and no other's."""

import pytest

from tests.scenarios import report, set_up
from tests.standins.model import api_error

EVERYONES = {
    "OPENAI_API_KEY": "key-of-openai",
    "OPENAI_ADMIN_KEY": "admin-key-of-openai",
    "OPENAI_ORG_ID": "org-of-openai",
    "OPENAI_PROJECT_ID": "project-of-openai",
    "OPENAI_CUSTOM_HEADERS": "AUTHORIZATION: Bearer token-of-openai\nX-Team: of-openai\nx-cost: of-openai",
    "ANTHROPIC_API_KEY": "key-of-anthropic",
    "ANTHROPIC_AUTH_TOKEN": "token-of-nobody",
    "ANTHROPIC_CUSTOM_HEADERS": "anthropic-workspace-id: workspace-of-anthropic",
    "EVALBOT_CHEAP_API_KEY": "key-of-cheap",
    "EVALBOT_CHEAP_CUSTOM_HEADERS": "x-team: team-of-cheap\nX-Cost: cost-of-cheap\nX-Unset:",
}


def private_headers(server):
    (headers,) = {tuple(request.headers.items()) for request in server.requests}
    return {name.lower(): value for name, value in headers if "of-" in value or not value}


def test_a_named_endpoint(project, model):
    set_up(project, endpoint="cheap")
    report(project, "run", "--max-calls", "1", env=EVERYONES | {"EVALBOT_CHEAP_BASE_URL": model.url})
    assert private_headers(model) == {
        "authorization": "Bearer key-of-cheap",
        "x-team": "team-of-cheap",
        "x-cost": "cost-of-cheap",
    }


def test_the_default_endpoint(project, model):
    set_up(project)
    report(project, "run", "--max-calls", "1", env=EVERYONES)
    assert private_headers(model) == {
        "authorization": "Bearer token-of-openai",
        "openai-organization": "org-of-openai",
        "openai-project": "project-of-openai",
        "x-team": "of-openai",
        "x-cost": "of-openai",
    }


def test_anthropic(project, claude, refusing_url):
    set_up(project, top={"model": "claude-haiku-5-5"})
    report(project, "run", "--max-calls", "1", env=EVERYONES | {"OPENAI_API_KEY": None})
    assert private_headers(claude) == {
        "authorization": "Bearer key-of-anthropic",
        "anthropic-workspace-id": "workspace-of-anthropic",
    }


def test_the_list_of_models_is_asked_for_with_the_same_headers(project, model):
    model.reply = lambda request: api_error(404, code="model_not_found")
    set_up(project, endpoint="cheap")
    report(project, "run", env=EVERYONES | {"EVALBOT_CHEAP_BASE_URL": model.url})
    (listing,) = [str(request.headers) for request in model.requests if request.method == "GET"]
    assert ("key-of-cheap" in listing, "of-openai" in listing) == (True, False)


def test_a_token_in_a_header_is_masked(project, model):
    model.reply = lambda request: api_error(400, f"Bad {request.headers['authorization']}")
    set_up(project)
    output = project.cli("run", "--format", "json", env=EVERYONES).output
    assert ("Bad Bearer ***" in output, "token-of-openai" in output) == (True, False)


@pytest.mark.parametrize("line", ["X Team: a", "X-Team: é", ": a"])
def test_a_line_that_is_no_header_is_named(project, model, line):
    set_up(project)
    stopped = report(project, "run", env={"OPENAI_CUSTOM_HEADERS": line})["stopped"]
    assert ("`OPENAI_CUSTOM_HEADERS` holds a line" in stopped, model.requests) == (True, [])
