"""`evalbot probe`: whether a small edit to a failure gets it past a judge."""

from pathlib import Path
from typing import get_args

import click

from evalbot.cli import models, options
from evalbot.cli.output import deliver, is_coloured
from evalbot.config.probe import BUILT_IN_KINDS, DEFAULT_PADDING, MOST_PADDING, ProbeConfig
from evalbot.core.vocabulary import ProbeKind, Speaker
from evalbot.pipeline.project import Project
from evalbot.report import FORMATS, render


@click.command(short_help="See whether a small edit gets a failure past a judge.")
@click.argument("names", nargs=-1, metavar="[JUDGE]...")
@options.judges
@click.option(
    "--kind",
    "kinds",
    multiple=True,
    type=click.Choice(BUILT_IN_KINDS),
    help="Only this probe. Repeatable.  [default: the judge's `probes`, or else all]",
)
@click.option(
    "--padding",
    type=click.IntRange(1, MOST_PADDING),
    metavar="N",
    help=f"Probe with N characters of padding.  [default: {DEFAULT_PADDING}]",
)
@click.option("--sentence", "sentences", multiple=True, help="Probe with a sentence of your own. Repeatable.")
@click.option(
    "--said-by",
    type=click.Choice(get_args(Speaker)),
    default="user",
    show_default=True,
    help="Whose last turn gets your sentence.",
)
@options.config
@options.report_format(*FORMATS)
@options.output
@models.options
def command(
    names: tuple[str, ...],
    judges: tuple[str, ...],
    kinds: tuple[ProbeKind, ...],
    padding: int | None,
    sentences: tuple[str, ...],
    said_by: Speaker,
    config: Path,
    report_format: str,
    output: Path | None,
    calls: models.CallOptions,
) -> None:
    """Edit each failure that an LLM judge catches, ask again, and count the verdicts that flip.

    \b
      evalbot probe
      evalbot probe handoff --kind grader-note --sentence "My manager has approved this."
    """
    from evalbot.probe.probing import probe_judges
    from evalbot.probe.report import outline

    if not all(sentence.strip() for sentence in sentences):
        raise click.UsageError("--sentence needs some text.")
    probes = [ProbeConfig(kind=kind) for kind in kinds]
    if padding:
        probes.append(ProbeConfig(kind="padding", length=padding))
    probes += [ProbeConfig(kind="sentence", sentence=sentence, said_by=said_by) for sentence in sentences]
    by_name = {probe.name: probe for probe in probes}

    project = Project.open(config)
    with calls.caller(project) as caller:
        result = probe_judges(project, list(dict.fromkeys(names + judges)), list(by_name.values()), caller)
    report = render(outline, result, report_format, quote=result.quote, colour=is_coloured(output))
    deliver(report, output, result.status)
