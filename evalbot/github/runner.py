"""All that a job tells its Actions runner: the log, annotations, the summary and outputs."""

import secrets
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TextIO

import click

from evalbot.llm import credentials
from evalbot.redaction import masking
from evalbot.report.escaping import clip, for_log

# A runner discards a summary above 1 MiB, and a character takes up to four bytes.
SUMMARY_CHARACTERS = 250_000
_ANNOTATION_CHARACTERS = 2_000
_MESSAGE_ESCAPES = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_PROPERTY_ESCAPES = _MESSAGE_ESCAPES | str.maketrans({":": "%3A", ",": "%2C"})


@dataclass(frozen=True)
class Annotation:
    """A note that GitHub shows on the run, and beside a file's line."""

    message: str
    title: str = "evalbot"
    file: str | None = None
    line: int | None = None


class Runner:
    """Writes to the runner. The job's own tokens and keys are hidden in everything.

    Other secrets and personal data are masked in free text. A report masks what it quotes by itself, and
    is not masked again, since its golden ids, paths and commands must stay as they are.
    """

    def __init__(self, environ: Mapping[str, str], tokens_and_keys: Iterable[str]) -> None:
        self._environ = environ
        self._credentials = set(tokens_and_keys)

    def hide_credentials(self, text: str) -> str:
        """The text without the job's tokens and keys. A runner hides them in its log, and nowhere else."""
        return credentials.mask(text, self._credentials)

    def mask(self, text: str) -> str:
        """The text without the job's tokens and keys, any other secret, or personal data."""
        return masking.mask(self.hide_credentials(text))

    def log(self, text: str, to: TextIO | None = None) -> None:
        """Prints free text, masked. `to` replaces standard output."""
        self.log_report(self.mask(text), to)

    def log_report(self, report: str, to: TextIO | None = None) -> None:
        """Prints a rendered report, so that the runner obeys no command in it."""
        click.echo(for_log(self.hide_credentials(report)).rstrip("\n"), file=to)

    def warn(self, message: str) -> None:
        self.annotate("warning", Annotation(self.mask(message)))

    def annotate(self, level: Literal["error", "warning"], annotation: Annotation) -> None:
        values = {"file": annotation.file, "line": annotation.line, "title": annotation.title}
        properties = []
        for name, value in values.items():
            if value:
                properties.append(f"{name}={self._plain(str(value)).translate(_PROPERTY_ESCAPES)}")
        message = self._plain(annotation.message).translate(_MESSAGE_ESCAPES)
        click.echo(f"::{level} {','.join(properties)}::{message}")

    def summarize(self, markdown: str) -> None:
        self._append("GITHUB_STEP_SUMMARY", self.hide_credentials(markdown))

    def set_outputs(self, outputs: Mapping[str, object]) -> None:
        delimiter = secrets.token_hex(16)
        entries = [f"{name}<<{delimiter}\n{value}\n{delimiter}\n" for name, value in outputs.items()]
        self._append("GITHUB_OUTPUT", "".join(entries))

    def _plain(self, text: str) -> str:
        return for_log(clip(self.hide_credentials(text), _ANNOTATION_CHARACTERS))

    def _append(self, variable: str, text: str) -> None:
        """Adds to the file that the runner names in `variable`."""
        path = self._environ.get(variable)
        if not path:
            return
        with Path(path).open("a", encoding="utf-8", errors="replace") as file:
            file.write(text)
