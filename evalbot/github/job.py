"""One job on a runner: what started it, what it was given, and how it answers."""

import traceback
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote

from pydantic import BaseModel, TypeAdapter, ValidationError

from evalbot.core.errors import InputError
from evalbot.core.vocabulary import EXIT_CODES
from evalbot.files.tree import Folder, Unreachable
from evalbot.github.api import Api, ApiError
from evalbot.github.events import Pull
from evalbot.github.runner import Inputs, Runner
from evalbot.report.destination import Destination
from evalbot.report.escaping import clip, prose

_BAD_INPUT = 2
Event = TypeVar("Event", bound=BaseModel)


class Job:
    def __init__(self, environ: Mapping[str, str]) -> None:
        self._environ = environ
        self.event_name = self._variable("GITHUB_EVENT_NAME")
        self.sha = environ.get("GITHUB_SHA", "")
        self.workspace = Folder(Path(environ.get("GITHUB_WORKSPACE") or ".").absolute(), confined=True)
        self.inputs = inputs = Inputs(environ)
        self.runner = Runner(environ, [inputs.token, inputs.app_token, *inputs.keys])
        url, repository = self._variable("GITHUB_API_URL").rstrip("/"), self._variable("GITHUB_REPOSITORY")
        self.api = Api(url, repository, inputs.token, self.workspace.root)
        self._site = f"{environ.get('GITHUB_SERVER_URL', '')}/{repository}"

    def event(self, kind: type[Event], key: str = "") -> Event:
        """The payload, or its part under `key`."""
        data = Path(self._variable("GITHUB_EVENT_PATH")).read_bytes()
        try:
            payload = TypeAdapter(dict[str, Any]).validate_json(data)
            return kind.model_validate(payload.get(key) if key else payload)
        except ValidationError as invalid:
            error = invalid.errors()[0]
            where = ".".join(map(str, [key, *error["loc"]])).strip(".") or "payload"
            raise InputError(f"This is no `{self.event_name}` event (`{where}`: {error['msg']}).") from None

    def post_report(self, number: int, head_sha: str, markdown: str) -> None:
        """The config's one comment, unless a newer head has taken over. Raises ApiError."""
        with suppress(ApiError):
            if self.api.pull(number).head.sha != head_sha:
                self.runner.log("The pull request has a newer head, so the comment is left to that run.")
                return
        self.comment(number, self.inputs.config, markdown)

    def comment(self, number: int, key: str, markdown: str) -> None:
        marker = f"<!-- evalbot: {quote(key)} -->"
        self.api.keep_comment(number, marker, f"{marker}\n{self.runner.redact(markdown)}".strip())

    def fail(self, error: Exception, title: str | None = None) -> tuple[int, str]:
        """Says that the job reached no result. Returns the exit code and the summary."""
        if not isinstance(error, InputError | Unreachable | OSError):
            # Left to Python, a traceback would reach the log with any runner command that it quotes.
            self.runner.log("".join(traceback.format_exception(error)))
            error = InputError(f"evalbot failed with {type(error).__name__}. The log has the traceback.")
        file, line = (error.file, error.line) if isinstance(error, InputError) else (None, None)
        self.runner.annotate("error", str(error), file=file, line=line)
        exit_code, usual = _BAD_INPUT, "Error: nothing was gated"
        if isinstance(error, Unreachable):
            exit_code, usual = EXIT_CODES["undecided"], "Undecided: a request to GitHub failed"
            self.runner.set_outputs({"status": "undecided"})
        self.runner.summarize(summary := self.no_result(title or usual, error))
        return exit_code, summary

    def no_result(self, title: str, error: Exception, run_id: int | None = None) -> str:
        cause = prose(clip(self.runner.redact(str(error)), 2_000))
        link = f"<sub>evalbot · [Run]({self.run_url(run_id)})</sub>"
        return f"### ⚠️ {title}\n\n> [!WARNING]\n> **Cause:** {cause}\n\n{link}\n"

    def run_url(self, run_id: int | None = None) -> str:
        return f"{self._site}/actions/runs/{run_id or self._environ.get('GITHUB_RUN_ID', '')}"

    def destination(self, pull: Pull | None, run_id: int | None = None) -> Destination:
        return Destination(
            on_github=True,
            from_fork=bool(pull and pull.from_fork),
            files_url=f"{self._site}/blob/{pull.head.sha if pull else self.sha}/",
            run_url=self.run_url(run_id),
        )

    def _variable(self, name: str) -> str:
        if not self._environ.get(name):
            fix = "`evalbot action` runs inside GitHub Actions. Elsewhere, use `evalbot run`."
            raise InputError(f"`{name}` is not set.", fix=fix)
        return self._environ[name]
