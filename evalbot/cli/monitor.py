"""`evalbot monitor`: the failure rate in production."""

import datetime
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

import click

from evalbot.cli import models, monitor_report, options
from evalbot.cli.output import deliver, say
from evalbot.cli.overwriting import WrittenFile
from evalbot.core.disclosure import in_ci, withholds_product_text
from evalbot.core.verdicts import Failure, Unfinished, Verdict, is_flagged
from evalbot.core.vocabulary import Status, pluralize
from evalbot.monitor.days import is_future, today
from evalbot.monitor.estimate import conclude
from evalbot.monitor.result import MonitorPlan, Slicing
from evalbot.monitor.sampling import MOST_LISTED, LogSample, categories, draw_sample
from evalbot.monitor.shards import MonitorShard
from evalbot.monitor.standing import standings
from evalbot.monitor.tally import Outcomes, Tally, judge_sample, tallies
from evalbot.pipeline.admission import admission_to
from evalbot.pipeline.model_caller import ModelCaller
from evalbot.pipeline.project import Project
from evalbot.pipeline.shards import Slice
from evalbot.redaction.masking import mask
from evalbot.report import FORMATS
from evalbot.report.escaping import clip, one_line

if TYPE_CHECKING:
    from evalbot.monitor.labelling import LabelFile

MOST_FLAGGED = 50


def _parse_date(
    ctx: click.Context, param: click.Parameter, value: datetime.datetime | None
) -> datetime.date | None:
    if value is None:
        return None
    date = value.date()
    if is_future(date):
        raise click.BadParameter(f"{date} is in the future: today is {today()} in UTC. Give the traces' day.")
    return date


@click.command(short_help="Estimate the failure rates in production.")
@click.argument("paths", nargs=-1, required=True)
@click.option(
    "--sample",
    "size",
    type=click.IntRange(1),
    metavar="N",
    default=1000,
    show_default=True,
    help="How many traces to judge.",
)
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True, help="Which sample to draw.")
@click.option("--by", metavar="FIELD", help="Also give the rates for each value of this field.")
@options.config
@options.judges
@options.report_format(*FORMATS)
@options.output
@monitor_report.options
@click.option(
    "--date",
    type=click.DateTime(["%Y-%m-%d"]),
    metavar="YYYY-MM-DD",
    callback=_parse_date,
    help="The traces' day in the history. It also corrects a run that left it out.  [default: today, in UTC]",
)
@click.option(
    "--to-label",
    type=WrittenFile(adds_traces=True),
    help="Add sampled traces, redacted, to this JSONL file for people to label.",
)
@click.option(
    "--label-each",
    type=click.IntRange(1),
    default=10,
    show_default=True,
    metavar="N",
    help="For --to-label: take this many at random, this many that each judge flagged, "
    "and this many that it passed.",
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
    date: datetime.date | None,
    to_label: Path | None,
    label_each: int,
    calls: models.CallOptions,
    shard: Slice | None,
) -> None:
    """Judge a sample of production traces, and estimate how often the product really fails.

    PATHS are files, folders, globs or - for standard input, in any format that `evalbot import` reads.
    """
    if shard and (history or dashboard):
        raise click.UsageError("Give --history and --dashboard to `evalbot merge`, not to a shard.")
    if shard and to_label:
        raise click.UsageError("--to-label needs every verdict, so it cannot be split with --shard.")

    # Whatever can be refused is read before the first call is paid for.
    report = monitor_report.MonitorReport(report_format, output, history, dashboard)
    earlier_landmarks = report.earlier_landmarks()
    project = Project.open(config)
    monitored = standings(project, judges)
    names = [judge.name for judge in monitored]
    label_file = None
    if to_label:
        from evalbot.monitor.labelling import LabelFile

        label_file = LabelFile(to_label, project, names)
    sample = draw_sample(project, paths, size, seed, say, earlier_landmarks)
    for judge in monitored:
        if judge.gate:
            admission_to(project, project.judge(judge.name)).require_fit(sample.traces)
    plan = MonitorPlan(
        sample=sample.draw, landmarks=sample.landmarks, met=sample.met, judges=monitored, date=date
    )
    slice_values = []
    if by:
        slice_values = categories(sample.traces, by)
        plan.by = Slicing(field=by, sizes=Counter(slice_values))

    with calls.caller(project) as caller:
        outcomes = judge_sample(project, names, sample.traces, caller, shard)
    withhold = withholds_product_text(project.config.quote)
    _list_missing_verdicts(sample, outcomes, withhold)
    counts = tallies(outcomes, slice_values)
    if shard:
        _deliver_shard(shard, plan, outcomes, counts, caller, output)

    if report_format == "text" and not in_ci():
        _list_flagged(sample, outcomes)
    result = conclude(plan, counts, caller.usage(project.config), caller.stopped)
    if not calls.dry_run:
        if label_file:
            _say_added(label_file, label_file.add(sample.traces, outcomes, label_each), withhold)
        report.keep(plan, result, project.config)
    report.finish(result)


def _deliver_shard(
    shard: Slice,
    plan: MonitorPlan,
    outcomes: Outcomes,
    counts: dict[str, Tally],
    caller: ModelCaller,
    output: Path | None,
) -> NoReturn:
    """Writes the shard's counts. It exits as undecided if a gating judge lacks a verdict."""
    status: Status = "pass"
    for judge in plan.judges:
        is_complete = all(isinstance(each, Verdict | Unfinished) for each in outcomes[judge.name].values())
        if judge.gate and not is_complete:
            status = "undecided"
    part = MonitorShard(slice=shard, arguments=plan, spent=caller.spent, tallies=counts)
    deliver(part.model_dump_json(indent=2), output, status)


def _say_added(label_file: "LabelFile", added: int, withhold: bool) -> None:
    say(f"Added {pluralize(added, 'trace')} to {label_file.path}, for people to label in `evalbot review`.")
    if added:
        say("\n".join(label_file.redaction.summary()))
    if withhold:
        say("That file holds production text, which `quote` keeps off GitHub: do not upload it.")


def _list_flagged(sample: LogSample, outcomes: Outcomes) -> None:
    """Prints flagged traces to standard error, so that a saved or piped report holds no production text."""
    for name, by_position in outcomes.items():
        flagged = [(sample.traces[at], outcome) for at, outcome in by_position.items() if is_flagged(outcome)]
        if not flagged:
            continue
        heading = f"`{name}` flagged {pluralize(len(flagged), 'trace')}"
        if len(flagged) > MOST_FLAGGED:
            heading += f"; here are {MOST_FLAGGED} at random"
        say(f"{heading}:")
        for trace, verdict in flagged[:MOST_FLAGGED]:
            reasoning = clip(mask(verdict.reasoning or ""), 300)
            say("  " + one_line(f"{clip(trace.id, 80)} ({trace.file}:{trace.line}) {reasoning}"))


def _list_missing_verdicts(sample: LogSample, outcomes: Outcomes, withhold: bool) -> None:
    """Prints why a few traces got no verdict. The details may quote a trace, so no report has them."""
    lines = []
    for name, by_position in outcomes.items():
        failures = [(at, outcome) for at, outcome in by_position.items() if isinstance(outcome, Failure)]
        for position, failure in failures[:MOST_LISTED]:
            trace = sample.traces[position]
            place = f"{trace.file}:{trace.line}: "
            what = "unfinished" if isinstance(failure, Unfinished) else f"no verdict from `{name}`"
            line = f"{place}{what}: {failure.cause}."
            if failure.detail and not withhold:
                detail = one_line(failure.detail.removeprefix(place))
                line += f" {clip(mask(detail), 300)}"
            lines.append(line)
    # An unfinished trace gives the same line for every judge.
    for line in dict.fromkeys(lines):
        say(line)
