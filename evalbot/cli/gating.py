"""What the commands that gate have in common: their options, how they start, and how they end."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn

import click

from evalbot.cli import options
from evalbot.cli.output import deliver, is_coloured, say
from evalbot.gate.cases import Detail
from evalbot.gate.consent import Consent
from evalbot.gate.report import render_gate
from evalbot.gate.result.gate import GateResult
from evalbot.pipeline.project import Project
from evalbot.pipeline.request import GateRequest
from evalbot.report.destination import Destination

if TYPE_CHECKING:  # `check` does not load it.
    from evalbot.pipeline.shards import RunArguments

base = click.option(
    "--base",
    metavar="REF",
    help="Compare with the commit where this branch left REF. A change that weakens the gate then needs "
    "--accept.",
)
_SHARED_OPTIONS = (
    options.config,
    options.report_format("text", "json", "markdown", "html", "junit"),
    options.output,
    click.option(
        "--accept",
        multiple=True,
        metavar="CODE",
        help="Let through what the report gave this CODE for: a weaker gate, a worse product or missing "
        "evidence. Repeatable.",
    ),
    click.option("--show-test", is_flag=True, help="Show the text of mistakes in the `test` split too."),
)


def shared_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Adds the options that make a `GateCommand`."""
    for option in reversed(_SHARED_OPTIONS):
        command = option(command)
    return command


class GateJob(NamedTuple):
    """A project, and what to ask of the gate about it."""

    project: Project
    request: GateRequest


class GateCommand(NamedTuple):
    """The shared options, as they were given."""

    config: Path
    report_format: str
    output: Path | None
    accept: Sequence[str]
    show_test: bool

    def start(self, base_ref: str | None, judges: Sequence[str] = ()) -> GateJob:
        """Opens the project. With `--base`, it shows no more text than the base's `quote` allows."""
        project = Project.open(self.config)
        detail = Detail(self.show_test, every_trace=self.report_format == "html")
        request = GateRequest(judges=judges, detail=detail, consent=Consent(self.accept))
        if base_ref is None:
            return GateJob(project, request)
        from evalbot.pipeline.base import local_base
        from evalbot.pipeline.base_quote import with_base_quote

        source = local_base(project, base_ref)
        return GateJob(with_base_quote(project, source), replace(request, base=source))

    def start_run(self, arguments: "RunArguments") -> GateJob:
        """As `start`, with the options of `run`. It reads the product's traces."""
        from evalbot.pipeline.record_writer import RecordWriter  # `check` does not load it.

        project, request = self.start(arguments.base, arguments.judges)
        writer = RecordWriter.start(project.tree)
        request = replace(request, fresh=arguments.fresh, verify=arguments.verify, writer=writer)
        return GateJob(project, request.with_traces(project, arguments.traces, arguments.base_traces, say))

    def finish(self, result: GateResult) -> NoReturn:
        """Prints or writes the report, and exits with the status's code."""
        destination = Destination(config=self.config.as_posix())
        report = render_gate(result, destination, self.report_format, colour=is_coloured(self.output))
        deliver(report, self.output, result.status)
