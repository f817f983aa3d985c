"""All that goes to the Actions runner: the log, annotations, the job summary and outputs."""

import secrets
from collections.abc import Iterable, Mapping
from pathlib import Path

import click

from evalbot.report.escaping import clip, for_log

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
        given = {"file": file, "line": line, "title": title}
        properties = (
            f"{name}={self._plain(str(v)).translate(_IN_PROPERTY)}" for name, v in given.items() if v
        )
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
