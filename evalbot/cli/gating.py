"""What `run`, `check` and `merge` share: their options, and how they end."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

import click

from evalbot.cli import options
from evalbot.cli.output import deliver, is_coloured, say
from evalbot.gate.cases import Detail
from evalbot.gate.consent import Consent
from evalbot.gate.report import render_gate
from evalbot.gate.result import GateResult
from evalbot.pipeline.gating import GateRequest
from evalbot.pipeline.project import Project
from evalbot.report.destination import Destination

base = click.option(
    "--base", metavar="REF", help="Compare with where this branch left REF, and guard the goalposts."
)
_SHARED = (
    options.config,
    options.report_format("text", "json", "markdown", "html", "junit"),
    options.output,
    click.option(
        "--accept",
        multiple=True,
        metavar="CODE",
        help="Accept the moved goalposts, regression or missing evidence that CODE identifies.",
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

    def request(self, project: Project, base: str | None, **rest: Any) -> GateRequest:
        source, paths = None, (rest.pop("traces", ()), rest.pop("base_traces", ()))
        if base is not None:
            from evalbot.pipeline.base import local_base

            source = local_base(project, base)
        detail = Detail(self.show_test, every_trace=self.report_format == "html")
        request = GateRequest(detail=detail, consent=Consent(self.accept), base=source, **rest)
        return request.with_traces(project, *paths, say)

    def finish(self, result: GateResult) -> NoReturn:
        destination, colour = Destination(config=self.config.as_posix()), is_coloured(self.output)
        report = render_gate(result, destination, self.report_format, colour=colour)
        deliver(report, self.output, result.status)
