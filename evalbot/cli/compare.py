"""`evalbot compare`: variants of a judge, side by side."""

import math
from pathlib import Path
from typing import Any

import click

from evalbot.cli import models, options
from evalbot.cli.output import deliver, is_coloured
from evalbot.pipeline.project import Project
from evalbot.report import FORMATS, render


@click.command(short_help="Try variants of a judge, and recommend one.")
@click.argument("judge")
@click.option(
    "--prompt",
    "prompts",
    multiple=True,
    type=options.EXISTING_FILE,
    help="Another rubric to try. Repeatable.",
)
@click.option("--model", "model_names", multiple=True, metavar="NAME", help="Another model. Repeatable.")
@click.option(
    "--min-confidence",
    "min_confidences",
    multiple=True,
    type=click.FloatRange(0, 1),
    help="Another minimum confidence for a cascade. Repeatable.",
)
@click.option("--stage", metavar="NAME", help="The stage of a cascade that --prompt and --model are for.")
@click.option(
    "--against",
    multiple=True,
    type=options.EXISTING_FILE,
    help="Also rank the variants in this earlier JSON report.",
)
@click.option(
    "--sample", "size", type=click.IntRange(1), metavar="N", help="Use this many `dev` traces, not all."
)
@click.option("--seed", default=0, show_default=True, help="Decides which traces --sample takes.")
@click.option("--apply", is_flag=True, help="Write the winner to the config and record, then judge `test`.")
@click.option("--show-test", is_flag=True, help="With --apply, show the text of mistakes in `test`.")
@options.config
@options.report_format(*FORMATS)
@options.output
@models.options
def command(
    config: Path, report_format: str, output: Path | None, calls: models.CallOptions, **choices: Any
) -> None:
    """Try variants of JUDGE on the same `dev` traces, and recommend one.

    \b
      evalbot compare handoff --prompt judges/shorter.md --model gpt-5.4-mini
      evalbot compare tone --min-confidence 0.8 --apply
    """
    from evalbot.compare.experiment import run_experiment
    from evalbot.compare.report import outline
    from evalbot.compare.variants import ExperimentRequest

    request = ExperimentRequest(**choices)
    if any(map(math.isnan, request.min_confidences)):
        raise click.UsageError("--min-confidence takes a number from 0 to 1.")
    project = Project.open(config)
    with calls.caller(project) as caller:
        result = run_experiment(project, request, caller)
    report = render(outline, result, report_format, quote=result.quote, colour=is_coloured(output))
    deliver(report, output, result.status)
