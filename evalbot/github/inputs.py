"""The inputs that a workflow gives the Action."""

import os
import shlex
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import cast, get_args

from evalbot.config.product import DEFAULT_JOBS
from evalbot.core.errors import InputError, suggest
from evalbot.core.vocabulary import Verify
from evalbot.gate.result.trial import Against
from evalbot.init.endpoints import INPUT_PREFIXES
from evalbot.llm.cache import Cache
from evalbot.llm.credentials import keys_in, secrets_in
from evalbot.llm.settings import read_setting
from evalbot.pipeline.model_caller import ModelCaller

DEFAULT_CONFIG = "evalbot.yml"


class Inputs:
    """Reads the inputs from the environment. A runner checks none, and passes an unset one as empty.

    An input is checked only when it is read, so that the good ones can still report a bad one.
    """

    def __init__(self, environ: Mapping[str, str]) -> None:
        self._environ = environ
        self.token = self._text("github-token")
        self.app_token = self._text("app-token")
        self.artifact = self._text("artifact") or "evalbot-result"
        self.workflows = self._lines("workflow") or ["evalbot.yml"]
        self.config = self._path("config") or DEFAULT_CONFIG
        self.traces = self._paths("traces")
        self.base_traces = self._paths("base-traces")
        self.shards = self._path("shards")
        self.trials = self._path("trials")
        """The file that the first job handed over, or `none` to leave the product out."""
        self.ref = self._text("ref")
        """The commit or tag to which `against` refers."""

    @property
    def comment(self) -> bool:
        return self._choice("comment", ("true", "false")) == "true"

    @property
    def verify(self) -> Verify:
        return cast(Verify, self._choice("verify", get_args(Verify)))

    @property
    def against(self) -> Against | None:
        """What the product is set against. The composite action's first step tells this to its second."""
        if not self._text("against"):
            return None
        return cast(Against, self._choice("against", get_args(Against)))

    @property
    def jobs(self) -> int:
        """The most trials that run at once. It has the same range as the number of calls."""
        return int(read_setting("concurrency", self._text("jobs"), "The input `jobs`") or DEFAULT_JOBS)

    @property
    def model_environ(self) -> dict[str, str]:
        """The environment in which the judges find their endpoints. An input replaces its variable."""
        environ = dict(self._environ)
        for provider in INPUT_PREFIXES:
            environ |= self._endpoint_variables(provider)
        return environ

    def product_environ(self, named: Collection[str]) -> dict[str, str]:
        """The variables from which the product's are chosen. `named` are those in the config's `env`."""
        # A workflow passes a secret that is not set as an empty value, which would defeat any default.
        environ = {name: value for name, value in self._environ.items() if value or name not in named}
        for provider in INPUT_PREFIXES:
            variable = f"{provider}_API_KEY"
            judges = self._endpoint_variables(provider)
            has_own_key = variable in environ and environ[variable] != judges.get(variable)
            # The judges' key comes with its address, or else an SDK would send it to its own maker.
            if variable in named and not has_own_key:
                environ = judges | environ
        return environ

    @property
    def secrets(self) -> list[str]:
        """Every token and key that the job holds, also a variable's that an input replaced."""
        return [self.token, self.app_token, *secrets_in(self.model_environ), *secrets_in(self._environ)]

    @property
    def has_key(self) -> bool:
        return bool(keys_in(self.model_environ))

    def command(self, *arguments: str) -> str:
        """An evalbot command as a person would type it for this config."""
        if self.config != DEFAULT_CONFIG:
            arguments += ("--config", self.config)
        return shlex.join(["evalbot", *arguments])

    def caller(self, default_max_calls: int | None = None) -> ModelCaller | None:
        """What calls the judges' models for the gate and the bot, or None without a key."""
        # A cache that came with the checkout is the author's word, so none is read.
        caller = self.caller_with(Cache(None), default_max_calls)
        if not self.has_key:
            return None
        return caller

    def caller_with(self, cache: Cache, default_max_calls: int | None = None) -> ModelCaller:
        """What calls the judges' models, where `cache` has no answer."""
        concurrency = read_setting("concurrency", self._text("concurrency"), "The input `concurrency`")
        max_calls = read_setting("max_calls", self._text("max-calls"), "The input `max-calls`")
        if max_calls is None:
            max_calls = default_max_calls
        return ModelCaller(self.model_environ, cache, concurrency=concurrency, max_calls=max_calls)

    def _endpoint_variables(self, provider: str) -> dict[str, str]:
        """The key and address that the inputs give for a provider, under their variables' names."""
        prefix = INPUT_PREFIXES[provider]
        variables = {
            f"{provider}_API_KEY": self._text(f"{prefix}api-key"),
            f"{provider}_BASE_URL": self._text(f"{prefix}base-url"),
        }
        return {name: value for name, value in variables.items() if value}

    def _text(self, name: str) -> str:
        return self._environ.get(f"INPUT_{name.upper()}", "").strip()

    def _lines(self, name: str) -> list[str]:
        return [line.strip() for line in self._text(name).split("\n") if line.strip()]

    def _choice(self, name: str, choices: tuple[str, ...]) -> str:
        """The input's value, which must be one of `choices`. The first is the default."""
        given = self._text(name).lower() or choices[0]
        if given not in choices:
            raise InputError(f"The input `{name}` cannot be `{given[:60]}`.", fix=suggest(given, choices))
        return given

    def _path(self, name: str) -> str | None:
        if not self._text(name):
            return None
        return self._relative(self._text(name))

    def _paths(self, name: str) -> list[str]:
        return [self._relative(line) for line in self._lines(name)]

    def _relative(self, path: str) -> str:
        """The path from the workspace. It has one spelling, since the config's path names its comment."""
        if not path.startswith("/"):
            return os.path.normpath(path)
        # The runner maps its own path of the workspace to the container's only at the start of an input.
        repository = self._environ.get("GITHUB_REPOSITORY", "").rpartition("/")[2]
        workspace_on_host = Path(self._environ.get("RUNNER_WORKSPACE", ""), repository)
        if Path(path).is_relative_to(workspace_on_host):
            return os.path.relpath(path, workspace_on_host)
        return os.path.relpath(path, self._environ.get("GITHUB_WORKSPACE") or ".")
