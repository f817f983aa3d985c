"""`evalbot align`: a model edits the judge's rubric, and `test` says whether it helped."""

from dataclasses import replace
from pathlib import Path

import click

from evalbot.cli import models, options
from evalbot.cli.output import deliver, is_coloured
from evalbot.pipeline.project import Project
from evalbot.report import FORMATS, render


@click.command(short_help="Improve a judge's rubric, and test that on held-out traces.")
@click.argument("judge")
@click.option("--writer", metavar="MODEL", help="The model that writes the edits.  [default: the judge's]")
@click.option("--apply", is_flag=True, help="Write the rubric, the examples and the record.")
@options.config
@options.report_format(*FORMATS)
@options.output
@models.options
def command(
    judge: str,
    writer: str | None,
    apply: bool,
    config: Path,
    report_format: str,
    output: Path | None,
    calls: models.CallOptions,
) -> None:
    """Find the causes of JUDGE's mistakes on `dev`, try small edits, and evaluate the best on `test`.

    It prints the diff, and makes at most 2,000 calls unless --max-calls says otherwise.

    \b
      evalbot align handoff
      evalbot align handoff --writer gpt-5.4-mini --apply
    """
    from evalbot.align.aligning import DEFAULT_MAX_CALLS, align
    from evalbot.align.report import outline

    if writer is not None:
        writer = writer.strip()
        if not writer:
            raise click.UsageError("--writer is blank. Name a model.")
    project = Project.open(config)
    if calls.max_calls is None:
        calls = replace(calls, max_calls=DEFAULT_MAX_CALLS)
    with calls.caller(project) as caller:
        result = align(project, judge, caller, writer=writer, apply=apply)
    report = render(outline, result, report_format, quote=project.config.quote, colour=is_coloured(output))
    deliver(report, output, result.status)
