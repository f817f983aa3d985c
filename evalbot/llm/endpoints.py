"""Where calls go. It comes from the environment alone, never from a file that a pull request can change."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import parse_qsl

from pydantic_core import SchemaValidator, ValidationError, core_schema

# What a new config names. No judge falls back on it, since a new default would make records stale.
DEFAULT_MODEL = "gpt-6-luna"

_OPENAI = "https://api.openai.com/v1"
_ADDRESS = SchemaValidator(core_schema.url_schema(allowed_schemes=["http", "https"], strict=True))


@dataclass(frozen=True)
class Endpoint:
    base_url: str = field(repr=False)
    api_key: str = field(repr=False)
    url_variable: str
    key_variable: str

    @classmethod
    def named(cls, name: str | None, environ: Mapping[str, str]) -> "Endpoint":
        prefix = "OPENAI" if name is None else f"EVALBOT_{name.upper().replace('-', '_')}"
        url, key = f"{prefix}_BASE_URL", f"{prefix}_API_KEY"
        # A named endpoint has no default address: its key is not OpenAI's to see.
        base_url = environ.get(url, "").strip() or (_OPENAI if name is None else "")
        return cls(base_url, environ.get(key, "").strip(), url, key)

    @property
    def root(self) -> str:
        """The address without its query. Azure's portal shows it with the route at the end."""
        return self.base_url.partition("?")[0].rstrip("/").removesuffix("/chat/completions")

    @property
    def is_local(self) -> bool:
        """Whether it is the user's own server. No provider serves plain HTTP."""
        return self.base_url.lower().startswith("http:")

    @property
    def query(self) -> dict[str, str]:
        return dict(parse_qsl(self.base_url.partition("?")[2]))

    @property
    def headers(self) -> dict[str, str]:
        """Azure's versioned addresses take a key in a header of their own, and a JWT as the bearer."""
        is_azure_key = "api-version" in self.query and not self.api_key.startswith("eyJ")
        return {"api-key": self.api_key} if is_azure_key else {}

    @property
    def lacking(self) -> str | None:
        """Why it cannot be called, if it cannot."""
        if not self.api_key:
            return (
                f"There is no key: `{self.key_variable}` is not set (for a local server, any value will do)."
            )
        if not self.api_key.isascii() or not self.api_key.isprintable():
            return f"The key in `{self.key_variable}` holds a line break or a character that no key has."
        try:
            _ADDRESS.validate_python(self.base_url)
        except ValidationError as invalid:
            why = invalid.errors()[0]["msg"]
            return f"`{self.url_variable}` is not set to an http or https address ({why})."
        return None

    def redact(self, text: str) -> str:
        # A short key is a local server's placeholder, and often an ordinary word.
        return text.replace(self.api_key, "***") if len(self.api_key) >= 8 else text


def is_claude(model: str) -> bool:
    """Whether Anthropic's own API knows the model by this name."""
    return model.startswith("claude-")
