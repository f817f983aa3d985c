"""One job on a runner: what started it, what it was given, and how it answers."""

import traceback
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote

from pydantic import BaseModel, TypeAdapter, ValidationError

from evalbot.core.errors import InputError, describe_invalid
from evalbot.core.vocabulary import EXIT_CODES
from evalbot.files.tree import Folder, Unreachable
from evalbot.github.api import Api, ApiError
from evalbot.github.comments import keep_comment
from evalbot.github.events import Pull
from evalbot.github.inputs import Inputs
from evalbot.github.revisions import ApiRevisions
from evalbot.github.runner import Annotation, Runner
from evalbot.report.destination import Destination
from evalbot.report.escaping import clip, prose

_BAD_INPUT = 2
Event = TypeVar("Event", bound=BaseModel)


@dataclass(frozen=True)
class Answer:
    """How a job ends, and what it says about that on the pull request."""

    exit_code: int
    markdown: str


class Job:
    """The job's event, inputs and workspace, with its ways to reach the runner and GitHub."""

    def __init__(self, environ: Mapping[str, str]) -> None:
        self.environ = environ
        self.event_name = self._variable("GITHUB_EVENT_NAME")
        self.sha = environ.get("GITHUB_SHA", "")
        self.run_id = int(environ.get("GITHUB_RUN_ID") or 0)
        self.attempt = int(environ.get("GITHUB_RUN_ATTEMPT") or 1)
        self.workspace = Folder(Path(environ.get("GITHUB_WORKSPACE") or ".").absolute(), confined=True)
        self.inputs = Inputs(environ)
        self.runner = Runner(environ, self.inputs.secrets)
        api_url = self._variable("GITHUB_API_URL").rstrip("/")
        self.api = Api(api_url, self._variable("GITHUB_REPOSITORY"), self.inputs.token)
        self.revisions = ApiRevisions(self.api, self.workspace.root)
        self.server_url = environ.get("GITHUB_SERVER_URL", "")
        self.repository_url = f"{self.server_url}/{self.api.repository}"

    def event(self, kind: type[Event], key: str = "") -> Event:
        """The event's payload, or its part under `key`."""
        data = Path(self._variable("GITHUB_EVENT_PATH")).read_bytes()
        try:
            payload = TypeAdapter(dict[str, Any]).validate_json(data)
            return kind.model_validate(payload.get(key) if key else payload)
        except ValidationError as invalid:
            problem = describe_invalid(invalid, inside=key)
            raise InputError(f"The payload is not that of a `{self.event_name}` event ({problem}).") from None

    def post_report(self, number: int, head_sha: str, markdown: str) -> None:
        """Sets the config's one comment, unless the pull request has a newer head. Raises ApiError."""
        with suppress(ApiError):
            if self.api.pull(number).head.sha != head_sha:
                self.runner.log("The pull request has a newer head, so the comment is left to that run.")
                return
        self.comment(number, self.inputs.config, markdown)

    def comment(self, number: int, key: str, markdown: str, *, create: bool = True) -> None:
        """Sets the comment that `key` identifies. Without `create`, only if it exists already."""
        marker = f"<!-- evalbot: {quote(key)} -->"
        body = f"{marker}\n{self.runner.hide_credentials(markdown)}".strip()
        keep_comment(self.api, number, marker, body, create=create)

    def fail(self, error: Exception, title: str | None = None) -> Answer:
        """Tells the runner that the job reached no result, and why."""
        if not isinstance(error, InputError | Unreachable | OSError):
            # Left to Python, a traceback would reach the log with any runner command that it quotes.
            self.runner.log("".join(traceback.format_exception(error)))
            error = InputError(f"evalbot failed with {type(error).__name__}. The log has the traceback.")
        self.runner.annotate("error", self._annotation_for(error))
        if isinstance(error, Unreachable):
            self.runner.set_outputs({"status": "undecided"})
            summary = self.explain(title or "Undecided: a request to GitHub failed", error)
            exit_code = EXIT_CODES["undecided"]
        else:
            summary = self.explain(title or "Error: nothing was checked", error)
            exit_code = _BAD_INPUT
        self.runner.summarize(summary)
        return Answer(exit_code, summary)

    def explain(self, title: str, error: Exception, run_id: int | None = None) -> str:
        """The Markdown that stands in for a report when there is none."""
        cause = prose(clip(self.runner.mask(str(error)), 2_000))
        link = f"<sub>evalbot · [Run]({self.run_url(run_id)})</sub>"
        return f"### ⚠️ {title}\n\n> [!WARNING]\n> **Cause:** {cause}\n\n{link}\n"

    def run_url(self, run_id: int | None = None) -> str:
        """The page of a workflow run, by default this job's."""
        return f"{self.repository_url}/actions/runs/{run_id or self.run_id}"

    def destination(self, pull: Pull | None, bot_installed: bool, run_id: int | None = None) -> Destination:
        """Where this job's report is read, which decides its links and its advice."""
        commit = pull.head.sha if pull else self.sha
        return Destination(
            on_github=True,
            from_fork=bool(pull and pull.from_fork),
            bot_installed=bot_installed,
            files_url=f"{self.repository_url}/blob/{commit}/",
            run_url=self.run_url(run_id),
        )

    def _annotation_for(self, error: Exception) -> Annotation:
        message = self.runner.mask(str(error))
        if isinstance(error, InputError):
            return Annotation(message, file=error.file, line=error.line)
        return Annotation(message)

    def _variable(self, name: str) -> str:
        if not self.environ.get(name):
            fix = "`evalbot action` runs inside GitHub Actions. Elsewhere, use `evalbot run`."
            raise InputError(f"`{name}` is not set.", fix=fix)
        return self.environ[name]
