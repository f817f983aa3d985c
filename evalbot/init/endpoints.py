"""What a workflow must pass so that each judge reaches its own endpoint."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from evalbot.config.schema import Config
from evalbot.llm.endpoints import DEFAULT_MODEL, Endpoint

# How the Action's inputs start, for the endpoints that have inputs. The others take variables.
# Each provider has inputs of its own, so that no key can reach the other's address.
INPUT_PREFIXES = {"OPENAI": "", "ANTHROPIC": "anthropic-"}
DEFAULT_CLAUDE_MODEL = "claude-haiku-5-5"


@dataclass
class WorkflowEndpoints:
    """How a workflow's step passes the judges' keys and addresses."""

    inputs: dict[str, str] = field(default_factory=dict)
    """The Action's inputs, each with the expression that gives its value."""
    variables: dict[str, str] = field(default_factory=dict)
    """The same, for the step's `env`."""
    required: list[str] = field(default_factory=list)
    """The secrets that the repository must have for the judges to work there as they do on this machine."""


def default_model(environ: Mapping[str, str]) -> str:
    """The model for a new config: one that this machine's key can reach."""
    uses_openai = environ.get("OPENAI_API_KEY") or environ.get("OPENAI_BASE_URL")
    if environ.get("ANTHROPIC_API_KEY") and not uses_openai:
        return DEFAULT_CLAUDE_MODEL
    return DEFAULT_MODEL


def workflow_endpoints(config: Config, environ: Mapping[str, str]) -> WorkflowEndpoints:
    """What a workflow passes for this config's judges.

    A key always comes with its address. Without that, another provider's key would go to OpenAI.
    """
    here = _endpoints(config, environ)
    passed = WorkflowEndpoints()
    # A Claude model that this machine reaches through a gateway may be reached directly on GitHub.
    for prefix, endpoint in sorted((_endpoints(config, {}) | here).items()):
        key = secret(endpoint.key_variable)
        address = secret_or_variable(endpoint.url_variable)
        if prefix in INPUT_PREFIXES:
            passed.inputs[f"{INPUT_PREFIXES[prefix]}api-key"] = key
            passed.inputs[f"{INPUT_PREFIXES[prefix]}base-url"] = address
        else:
            passed.variables[endpoint.key_variable] = key
            passed.variables[endpoint.url_variable] = address
        if environ.get(endpoint.headers_variable):
            passed.variables[endpoint.headers_variable] = secret(endpoint.headers_variable)

    if not any(judge.asks_model for judge in config.judges.values()):
        return passed
    for prefix, endpoint in sorted(here.items()):
        passed.required.append(endpoint.key_variable)
        if environ.get(endpoint.url_variable) or prefix not in INPUT_PREFIXES:
            passed.required.append(endpoint.url_variable)
        if environ.get(endpoint.headers_variable):
            passed.required.append(endpoint.headers_variable)
    return passed


def secret(name: str) -> str:
    """The workflow expression for the repository's secret of this name."""
    return f"${{{{ secrets.{name} }}}}"


def secret_or_variable(name: str) -> str:
    """The workflow expression for a value that a team may keep as either."""
    return f"${{{{ secrets.{name} || vars.{name} }}}}"


def _endpoints(config: Config, environ: Mapping[str, str]) -> dict[str, Endpoint]:
    """The endpoints that the config's models have in this environment, by their variables' prefix.

    If no judge asks a model yet, it is the default model's, so that a first one needs no new workflow.
    """
    endpoints = [
        Endpoint.serving(judge.own_model or config.model or "", judge.own_endpoint, environ)
        for judge in config.judges.values()
        if judge.rubric_file
    ]
    if not endpoints:
        endpoints.append(Endpoint.serving(config.model or "", None, environ))
    return {endpoint.prefix: endpoint for endpoint in endpoints}
