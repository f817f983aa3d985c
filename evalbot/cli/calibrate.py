"""`evalbot calibrate`: judges against a reference, in depth."""

import csv
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

import click

from evalbot.cli import models, options
from evalbot.cli.options import EXISTING_FILE
from evalbot.cli.output import deliver, is_coloured


class ManyRuns(click.Command):
    """Lets `--run runs/*.run` work: a click option takes a fixed number of values."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        spelled: list[str] = []
        for argument in args:
            follows_a_run = spelled[-2:-1] == ["--run"]
            if follows_a_run and not argument.startswith("-"):
                spelled.append("--run")
            spelled.append(argument)
        return super().parse_args(ctx, spelled)


def _names(context: click.Context, option: click.Parameter, values: Iterable[str]) -> tuple[str, ...]:
    """Each name once, from lists with commas. They are read as CSV, so a quoted name may hold a comma."""
    names = []
    for row in csv.reader(" ".join(value.splitlines()) for value in values):
        names += [name.strip() for name in row if name.strip()]
    return tuple(dict.fromkeys(names))


_names_option = partial(click.option, multiple=True, callback=_names, metavar="A,B")


@click.command(cls=ManyRuns)
@click.argument("table", type=EXISTING_FILE, required=False)
@_names_option("--reference", help="Whose grades to trust.")
@_names_option("--judge", "judges", help="Whose grades to measure.")
@click.option("--scale", metavar="0-3", help="A range, or words from low to high. Default: the reference's.")
@click.option("--fail", metavar="1-3", help="The grades that fail. Adds the matrix that the gate would see.")
@click.option(
    "--cell",
    "cells",
    multiple=True,
    metavar="0,3",
    help="List the pairs in a cell: reference and judge grade, or a name such as `missed`.",
)
@click.option(
    "--run",
    "runs",
    multiple=True,
    type=EXISTING_FILE,
    metavar="FILE...",
    help="TREC run files, to see whether the judge ranks search systems as the reference does.",
)
@click.option("--where", multiple=True, metavar="COLUMN=VALUE", help="Keep only these rows of the table.")
@_names_option("--id", "ids", help="Columns that name an item.")
@click.option("--query", metavar="COLUMN", help="The column that holds the search query.")
@_names_option("--position", "positions", help="Columns of result positions.")
@_names_option("--show", help="Columns to show with each pair that --cell lists.")
@click.option("--queries", type=EXISTING_FILE, help="The text of the qrels' queries.")
@click.option("--passages", type=EXISTING_FILE, help="The text of the qrels' documents.")
@click.option(
    "--sample",
    type=click.IntRange(1),
    metavar="N",
    help="Use only N items. By default all, or 500 where a model must rate more.",
)
@click.option("--seed", default=0, show_default=True, help="Seeds the sample and alpha's interval.")
@click.option("--show-test", is_flag=True, help="Show the text of items in the `test` split too.")
@options.config
@options.report_format("text", "json", "markdown", "html")
@options.output
@models.options
def command(
    scale: str | None, report_format: str, output: Path | None, calls: models.CallOptions, **given: Any
) -> None:
    """Compare judges' grades with a reference's.

    With TABLE, --reference and --judge name its columns, or the raters of a Quepid book export. Without
    one, they name qrels files. A judge may also be one that the config declares. With no --reference,
    each of those is compared with its own golden labels.

    \b
      evalbot calibrate --judge handoff --cell missed
      evalbot calibrate --reference human.qrels --judge llm.qrels --run runs/*.run
      evalbot calibrate ratings.csv --reference e0,e1,e2 --judge gpt-4o --fail 1-3
    """
    from evalbot.calibrate.calibrating import calibrate
    from evalbot.calibrate.report import outline
    from evalbot.calibrate.request import Request
    from evalbot.calibrate.scale import GradeScale
    from evalbot.report import is_shared, render

    request = Request(
        scale=GradeScale.parse(scale) if scale else None, is_shared=is_shared(report_format), **given
    )
    result = calibrate(request, calls.caller)
    report = render(outline, result, report_format, quote=request.quote, colour=is_coloured(output))
    deliver(report, output, "undecided" if result.errors or result.stale else "pass")
