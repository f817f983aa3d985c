"""What an Actions runner gives, and all that goes to it: the log, annotations, the summary and outputs."""

import os
import re
import secrets
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import cast, get_args

import click

from evalbot.core.errors import InputError, suggest
from evalbot.core.vocabulary import Verify
from evalbot.llm.cache import Cache
from evalbot.llm.settings import read_setting
from evalbot.pipeline.model_caller import ModelCaller
from evalbot.report.escaping import clip, for_log

_KEY_VARIABLE = re.compile(r"(OPENAI|EVALBOT_\w+)_API_KEY")


class Inputs:
    """A runner checks none, and passes an unset one as empty.

    Each is checked when it is read, so that the good ones can still report a bad one.
    """

    def __init__(self, environ: Mapping[str, str]) -> None:
        self._environ = environ
        self.token = self._text("github-token")
        self.app_token = self._text("app-token")
        self.artifact = self._text("artifact") or "evalbot-result"
        self.workflows = self._lines("workflow") or ["evalbot.yml"]
        self.config = self._relative(self._text("config") or "evalbot.yml")
        self.traces = [self._relative(path) for path in self._lines("traces")]
        self.base_traces = [self._relative(path) for path in self._lines("base-traces")]
        self.shards = self._text("shards") and self._relative(self._text("shards"))
        given = {"OPENAI_API_KEY": self._text("api-key"), "OPENAI_BASE_URL": self._text("base-url")}
        self._endpoints = {**environ, **{name: value for name, value in given.items() if value}}

    @property
    def comment(self) -> bool:
        return self._choice("comment", ("true", "false")) == "true"

    @property
    def verify(self) -> Verify:
        return cast(Verify, self._choice("verify", get_args(Verify)))

    @property
    def keys(self) -> list[str]:
        variables = [*self._endpoints.items(), *self._environ.items()]
        return [key.strip() for name, key in variables if _KEY_VARIABLE.fullmatch(name) and key.strip()]

    def caller(self, max_calls: int | None = None) -> ModelCaller | None:
        """None without a key. `max_calls` applies where the input sets no limit."""
        concurrency = read_setting("concurrency", self._text("concurrency"), "The input `concurrency`")
        limit = read_setting("max_calls", self._text("max-calls"), "The input `max-calls`")
        if not self.keys:
            return None
        limit = max_calls if limit is None else limit
        # A cache that came with the checkout is the author's word, so none is read.
        return ModelCaller(self._endpoints, Cache(None), concurrency=concurrency, max_calls=limit)

    def _text(self, name: str) -> str:
        return self._environ.get(f"INPUT_{name.upper()}", "").strip()

    def _lines(self, name: str) -> list[str]:
        return [line.strip() for line in self._text(name).split("\n") if line.strip()]

    def _choice(self, name: str, choices: tuple[str, ...]) -> str:
        """The first is the default."""
        given = self._text(name).lower() or choices[0]
        if given not in choices:
            raise InputError(f"The input `{name}` cannot be `{given[:60]}`.", fix=suggest(given, choices))
        return given

    def _relative(self, path: str) -> str:
        """One spelling for each path, since the config's names its comment."""
        # The runner maps its own path of the workspace to the container's only at the start of an input.
        repository = self._environ.get("GITHUB_REPOSITORY", "").rpartition("/")[2]
        on_host = Path(self._environ.get("RUNNER_WORKSPACE", ""), repository)
        workspace = on_host if Path(path).is_relative_to(on_host) else self._environ.get("GITHUB_WORKSPACE")
        return os.path.relpath(path, workspace or ".") if path.startswith("/") else os.path.normpath(path)


# A runner discards a summary above 1 MiB, and a character takes up to four bytes.
SUMMARY_CHARACTERS = 250_000
_ANNOTATION_CHARACTERS = 2_000
_IN_MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_IN_PROPERTY = _IN_MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})


class Runner:
    def __init__(self, environ: Mapping[str, str], credentials: Iterable[str]) -> None:
        self._environ = environ
        # A short key is a local server's placeholder, and often an ordinary word.
        self._credentials = sorted({c for c in credentials if len(c) >= 8}, key=len, reverse=True)

    def redact(self, text: str) -> str:
        """A runner masks secrets in its log, but not in comments or files."""
        for credential in self._credentials:
            text = text.replace(credential, "***")
        return text

    def log(self, text: str) -> None:
        click.echo(for_log(self.redact(text)).rstrip("\n"))

    def warn(self, message: str) -> None:
        self.annotate("warning", message)

    def annotate(
        self,
        level: str,
        message: str,
        title: str = "evalbot",
        file: str | None = None,
        line: int | None = None,
    ) -> None:
        given = {name: str(v) for name, v in {"file": file, "line": line, "title": title}.items() if v}
        properties = (f"{name}={self._plain(value).translate(_IN_PROPERTY)}" for name, value in given.items())
        click.echo(f"::{level} {','.join(properties)}::{self._plain(message).translate(_IN_MESSAGE)}")

    def summarize(self, markdown: str) -> None:
        self._append("GITHUB_STEP_SUMMARY", self.redact(markdown))

    def set_outputs(self, outputs: Mapping[str, object]) -> None:
        end = secrets.token_hex(16)
        self._append("GITHUB_OUTPUT", "".join(f"{n}<<{end}\n{v}\n{end}\n" for n, v in outputs.items()))

    def _plain(self, text: str) -> str:
        return for_log(clip(self.redact(text), _ANNOTATION_CHARACTERS))

    def _append(self, variable: str, text: str) -> None:
        if path := self._environ.get(variable):
            with Path(path).open("a", encoding="utf-8", errors="replace") as file:
                file.write(text)
