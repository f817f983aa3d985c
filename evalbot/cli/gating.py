"""What `run`, `check` and `merge` share: their options, and how they end."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any, NoReturn

import click

from evalbot.cli import options
from evalbot.cli.output import deliver, require_apart, say
from evalbot.gate.cases import Detail
from evalbot.pipeline.base import local_base
from evalbot.pipeline.gating import Request
from evalbot.pipeline.product import read_trace_set
from evalbot.pipeline.project import Project
from evalbot.reports.exposure import in_github_actions
from evalbot.reports.gate.disclosure import for_github
from evalbot.reports.gate.venue import Venue
from evalbot.reports.json import render_json
from evalbot.result import Result
from evalbot.vocabulary import EXIT_CODES

base = click.option(
    "--base", metavar="REF", help="Compare with where this branch left REF, and guard the goalposts."
)
_SHARED = (
    options.config,
    options.report_format("text", "json", "markdown", "html", "junit"),
    options.output,
    click.option(
        "--accept", multiple=True, metavar="CODE", help="Accept the moved goalposts that CODE identifies."
    ),
    click.option("--show-test", is_flag=True, help="Show the text of mistakes in the `test` split too."),
)


def shared_options(command: Callable[..., Any]) -> Callable[..., Any]:
    for option in reversed(_SHARED):
        command = option(command)
    return command


@dataclass(frozen=True)
class GateCommand:
    config: Path
    report_format: str
    output: Path | None
    accept: Sequence[str]
    show_test: bool

    def request(self, project: Project, base: str | None, traces: Sequence[str] = (), **rest: Any) -> Request:
        require_apart(self.output, chain(project.declared_files(), traces))
        return Request(
            detail=Detail(self.show_test, every_trace=self.report_format == "html"),
            base=None if base is None else local_base(project, base),
            acceptance=lambda code, self_accept: "--accept" if code in self.accept else None,
            traces={path: read_trace_set(project, path, [path], say) for path in traces},
            **rest,
        )

    def finish(self, result: Result) -> NoReturn:
        deliver(self._render(result), self.output)
        sys.exit(EXIT_CODES[result.status])

    def _render(self, result: Result) -> str:
        venue = Venue(config=self.config.as_posix())
        result = for_github(result) if in_github_actions() else result
        # Each format's library is loaded only when it is asked for.
        match self.report_format:
            case "json":
                return render_json(result)
            case "markdown":
                from evalbot.reports.gate.markdown import render_markdown

                return render_markdown(result, venue)
            case "html":
                from evalbot.reports.gate.html import render_html

                return render_html(result, venue)
            case "junit":
                from evalbot.reports.gate.junit import render_junit

                return render_junit(result)
            case _:
                from evalbot.reports.gate.text import render_text

                return render_text(result, venue, colour=self.output is None and sys.stdout.isatty())
