"""Where calls go. It comes from the environment alone, never from a file that a pull request can change."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, urlsplit

from pydantic_core import SchemaValidator, ValidationError, core_schema

from evalbot.core.errors import describe_invalid
from evalbot.llm import credentials

# What a new config names. No judge falls back on it, since a new default would make records stale.
DEFAULT_MODEL = "gpt-6-luna"

# A named endpoint has no default address: its key is not OpenAI's to see.
_DEFAULT_ADDRESSES = {"OPENAI": "https://api.openai.com/v1", "ANTHROPIC": "https://api.anthropic.com"}
_OPENAI_ACCOUNT_HEADERS = {"OPENAI_ORG_ID": "OpenAI-Organization", "OPENAI_PROJECT_ID": "OpenAI-Project"}
_ADDRESS = SchemaValidator(core_schema.url_schema(allowed_schemes=["http", "https"], strict=True))
_HEADER_NAME = re.compile(r"[\w.-]+", re.ASCII)


def is_claude(model: str) -> bool:
    """Whether Anthropic's own API knows the model by this name."""
    return model.startswith("claude-")


@dataclass(frozen=True)
class Endpoint:
    """An address, with the key and headers that belong to it alone."""

    prefix: str
    """How its variables' names start: `OPENAI`, `ANTHROPIC` or, for example, `EVALBOT_CHEAP`."""
    base_url: str = field(repr=False)
    api_key: str = field(repr=False)
    custom_headers: Mapping[str, str] = field(repr=False)

    @classmethod
    def serving(cls, model: str, name: str | None, environ: Mapping[str, str]) -> "Endpoint":
        """The endpoint for a judge's `model` and `endpoint`."""
        prefix = _variable_prefix(model, name, environ)
        base_url = environ.get(f"{prefix}_BASE_URL", "").strip() or _DEFAULT_ADDRESSES.get(prefix, "")
        api_key = environ.get(f"{prefix}_API_KEY", "").strip()
        return cls(prefix, base_url, api_key, custom_headers(prefix, environ))

    @property
    def url_variable(self) -> str:
        return f"{self.prefix}_BASE_URL"

    @property
    def key_variable(self) -> str:
        return f"{self.prefix}_API_KEY"

    @property
    def headers_variable(self) -> str:
        return f"{self.prefix}_CUSTOM_HEADERS"

    @property
    def speaks_messages(self) -> bool:
        """Whether it takes Anthropic's Messages. Every other endpoint takes Chat Completions."""
        return self.prefix == "ANTHROPIC"

    @property
    def root(self) -> str:
        """The address without its query, and without a route that was copied along with it."""
        address = self.base_url.partition("?")[0].rstrip("/")
        if self.speaks_messages:
            return address.removesuffix("/messages").removesuffix("/v1")
        return address.removesuffix("/chat/completions")

    @property
    def is_local(self) -> bool:
        """Whether it is the user's own server. No provider serves plain HTTP."""
        return self.base_url.lower().startswith("http:")

    @property
    def is_azure(self) -> bool:
        host = urlsplit(self.base_url).hostname or ""
        return host.endswith(".azure.com") or "api-version" in self.query

    @property
    def query(self) -> dict[str, str]:
        return dict(parse_qsl(self.base_url.partition("?")[2]))

    @property
    def headers(self) -> dict[str, str]:
        """The key and the custom headers, under names in lower case."""
        headers = {"authorization": f"Bearer {self.api_key}"}
        # Azure's versioned addresses take a key in a header of their own, and a JWT as the bearer.
        if "api-version" in self.query and not self.api_key.startswith("eyJ"):
            headers["api-key"] = self.api_key
        for name, value in self.custom_headers.items():
            if value:  # A workflow passes a secret that is not set as an empty value.
                headers[name.lower()] = value
        return headers

    @property
    def why_unusable(self) -> str | None:
        """Why it cannot be called, or None if it can."""
        if not self.api_key:
            return self._no_key()
        if not _fits_a_header(self.api_key):
            return f"The key in `{self.key_variable}` holds a line break or a character that no key has."
        for name, value in self.custom_headers.items():
            if not _HEADER_NAME.fullmatch(name) or not _fits_a_header(value):
                return (
                    f"`{self.headers_variable}` holds a line that is not a header. "
                    "Write one `Name: value` on each line, in ASCII."
                )
        try:
            _ADDRESS.validate_python(self.base_url)
        except ValidationError as invalid:
            why = describe_invalid(invalid)
            return f"`{self.url_variable}` is not set to an http or https address ({why})."
        return None

    def mask(self, text: str) -> str:
        """The text without this endpoint's credentials, which a server may echo."""
        return credentials.mask(text, [self.api_key, *credentials.secrets_in_headers(self.custom_headers)])

    def _no_key(self) -> str:
        missing = f"There is no key: `{self.key_variable}` is not set"
        if self.speaks_messages:
            return f"{missing} (to reach Claude through a gateway, set `OPENAI_BASE_URL` instead)."
        return f"{missing} (for a local server, any value will do)."


def custom_headers(prefix: str, environ: Mapping[str, str]) -> dict[str, str]:
    """The headers that the environment sets for one endpoint."""
    headers = {}
    if prefix == "OPENAI":
        for variable, name in _OPENAI_ACCOUNT_HEADERS.items():
            if variable in environ:
                headers[name] = environ[variable].strip()
    return headers | credentials.parse_headers(environ.get(f"{prefix}_CUSTOM_HEADERS", ""))


def _variable_prefix(model: str, name: str | None, environ: Mapping[str, str]) -> str:
    if name is not None:
        return f"EVALBOT_{name.upper().replace('-', '_')}"
    # `OPENAI_BASE_URL` may be a company's gateway, which no model may bypass.
    if is_claude(model) and not environ.get("OPENAI_BASE_URL", "").strip():
        return "ANTHROPIC"
    return "OPENAI"


def _fits_a_header(value: str) -> bool:
    return value.isascii() and value.isprintable()
