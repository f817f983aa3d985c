import datetime
from collections import Counter
from itertools import islice
from pathlib import Path

import click

from evalbot.cli import models, monitor_report, options
from evalbot.cli.output import deliver, say
from evalbot.cli.overwriting import WrittenFile
from evalbot.core.disclosure import in_ci, withholds_product_text
from evalbot.core.verdicts import Failure, Unfinished, Verdict, is_flagged
from evalbot.core.vocabulary import pluralize
from evalbot.monitor.estimate import conclude
from evalbot.monitor.result import MonitorPlan, Slicing
from evalbot.monitor.sampling import MOST_LISTED, LogSample, categories, draw_sample
from evalbot.monitor.standing import standings
from evalbot.monitor.tally import Rulings, judge_sample, tallies
from evalbot.pipeline.admission import admission_to
from evalbot.pipeline.project import Project
from evalbot.pipeline.shards import Slice
from evalbot.redaction.masking import mask
from evalbot.report import FORMATS
from evalbot.report.escaping import clip, one_line

MOST_FLAGGED = 50


@click.command()
@click.argument("paths", nargs=-1, required=True)
@click.option(
    "--sample", "size", type=click.IntRange(1), default=1000, show_default=True, help="Traces to judge."
)
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True, help="Which sample to draw.")
@click.option("--by", metavar="FIELD", help="Also give the rates for each value of this field.")
@options.config
@options.judges
@options.report_format(*FORMATS)
@options.output
@monitor_report.options
@click.option("--date", type=click.DateTime(["%Y-%m-%d"]), help="The traces' day. By default today, in UTC.")
@click.option(
    "--to-label", type=WrittenFile(adds_traces=True), help="Add traces for people to label to this file."
)
@click.option(
    "--label-each",
    type=click.IntRange(1),
    default=10,
    show_default=True,
    help="How many to label of each kind: uniform, and each judge's flagged and unflagged.",
)
@models.options
@options.shard
def command(
    paths: tuple[str, ...],
    size: int,
    seed: int,
    by: str | None,
    config: Path,
    judges: tuple[str, ...],
    report_format: str,
    output: Path | None,
    history: Path | None,
    dashboard: Path | None,
    date: datetime.datetime | None,
    to_label: Path | None,
    label_each: int,
    calls: models.CallOptions,
    shard: Slice | None,
) -> None:
    """Sample production traces and estimate each true failure rate.

    PATHS are files, folders, globs or - for standard input, in any format that `evalbot import` reads.
    """
    if shard and (history or dashboard):
        raise click.UsageError("Give --history and --dashboard to `evalbot merge`, not to a shard.")
    if shard and to_label:
        raise click.UsageError("--to-label needs every verdict, so it cannot be split with --shard.")
    report = monitor_report.MonitorReport(report_format, output, history, dashboard, date and date.date())
    project = Project.open(config)
    withhold = withholds_product_text(project.config.quote)
    monitored = standings(project, judges)
    names = [judge.name for judge in monitored]
    if to_label:
        from evalbot.monitor.labelling import LabelFile

        label_file = LabelFile(to_label, project, names)
    sample = draw_sample(project, paths, size, seed, say)
    for name in (judge.name for judge in monitored if judge.gate):
        admission_to(project, project.judge(name)).require_fit(sample.traces)
    values = categories(sample.traces, by) if by else []
    slicing = Slicing(field=by, sizes=Counter(values)) if by else None
    plan = MonitorPlan(sample=sample.draw, by=slicing, judges=monitored, date=report.date)
    with calls.caller(project) as caller:
        rulings = judge_sample(project, names, sample.traces, caller, shard)
    _list_failures(sample, rulings, withhold)
    counts = tallies(rulings, values)

    if shard:
        from evalbot.monitor.shards import MonitorShard

        part = MonitorShard(slice=shard, arguments=plan, spent=caller.spent, tallies=counts)
        gating = (outcome for j in monitored if j.gate for outcome in rulings[j.name].values())
        complete = all(isinstance(outcome, Verdict | Unfinished) for outcome in gating)
        deliver(part.model_dump_json(indent=2), output, "pass" if complete else "undecided")

    if report_format == "text" and not in_ci():
        _list_flagged(sample, rulings)
    if to_label and not calls.dry_run:
        added = label_file.add(sample.traces, rulings, label_each)
        say(f"Added {pluralize(added, 'trace')} to {to_label}, for people to label.")
        if added:
            say("\n".join(label_file.redaction.summary()))
        if withhold:
            say("That file holds production text, which `quote` keeps off GitHub: do not upload it.")
    result = conclude(plan, counts, caller.usage(project.config), caller.stopped)
    report.finish(result, project.config, keep=not calls.dry_run)


def _list_flagged(sample: LogSample, rulings: Rulings) -> None:
    """On standard error, so that a report that is saved or piped holds no production text."""
    for name, outcomes in rulings.items():
        flagged = [(at, o) for at, o in outcomes.items() if is_flagged(o)]
        if flagged:
            some = f"; here are {MOST_FLAGGED} at random" if flagged[MOST_FLAGGED:] else ""
            say(f"`{name}` flagged {pluralize(len(flagged), 'trace')}{some}:")
        for at, verdict in flagged[:MOST_FLAGGED]:
            trace, reasoning = sample.traces[at], clip(mask(verdict.reasoning or ""), 300)
            say("  " + one_line(f"{clip(trace.id, 80)} ({trace.file}:{trace.line}) {reasoning}"))


def _list_failures(sample: LogSample, rulings: Rulings, withhold: bool) -> None:
    """Details may quote a trace, so they go here and into no report."""
    for name, outcomes in rulings.items():
        failures = ((sample.traces[at], o) for at, o in outcomes.items() if isinstance(o, Failure))
        for trace, failure in islice(failures, MOST_LISTED):
            place = f"{trace.file}:{trace.line}: "
            detail = "" if withhold else one_line((failure.detail or "").removeprefix(place))
            say(f"{place}no verdict from `{name}`: {failure.cause}. {clip(mask(detail), 300)}".rstrip())
