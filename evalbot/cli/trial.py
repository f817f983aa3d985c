"""`evalbot trial`."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from evalbot.cli import gating, models, options
from evalbot.cli.output import deliver, say
from evalbot.cli.overwriting import WrittenFile
from evalbot.config.product import DEFAULT_JOBS
from evalbot.core.vocabulary import pluralize
from evalbot.gate.report.trial import handover_in_words
from evalbot.gate.result.trial import Against
from evalbot.pipeline.base_quote import with_base_quote
from evalbot.pipeline.gating import run_gate
from evalbot.pipeline.record_writer import RecordWriter
from evalbot.pipeline.trial_plan import plan_work_tree


@click.command(short_help="Run the product, and gate on what it does.")
@gating.shared_options
@options.judges
@click.option("--base", metavar="REF", help="Compare with the product where this branch left REF.")
@click.option("--baseline", is_flag=True, help="Compare with the config's `baseline`.")
@click.option(
    "--since", metavar="REF", help="Try the work tree alone, unless the product is the same as at REF."
)
@click.option(
    "--jobs",
    metavar="N",
    type=click.IntRange(1, 200),
    default=DEFAULT_JOBS,
    show_default=True,
    help="The most trials that run at once.",
)
@click.option(
    "--hand-over",
    type=WrittenFile(),
    help="Do not gate. Write the trials and their verdicts to this file, for the Action.",
)
@models.options
def command(
    judges: Sequence[str],
    base: str | None,
    baseline: bool,
    since: str | None,
    jobs: int,
    hand_over: Path | None,
    calls: models.CallOptions,
    **rest: Any,
) -> None:
    """Run the product on its cases until the answer is sure, judge the replies, and gate.

    With --base, a product that has not changed is not run. Without it, the work tree is tried alone.
    """
    against = _against(base, baseline, since)
    if hand_over and (judges or calls.dry_run):
        raise click.UsageError("--hand-over cannot go with --judge or --dry-run.")
    gate = gating.GateCommand(**rest)
    project, request = gate.start(base_ref=None, judges=judges)
    request = replace(request, writer=RecordWriter.start(project.tree))
    ref = base or since or ""
    plan = plan_work_tree(project, against, ref, committed=hand_over is not None, report=gate.output)
    if against == "base" and plan.earlier:
        project = with_base_quote(project, plan.earlier.source)
        request = replace(request, base=plan.earlier.source)

    with calls.caller(project) as caller:
        if not plan.needs_trials and not hand_over:
            gate.finish(run_gate(project, replace(request, trial=plan.summary()), caller))
        # An unchanged product should not pay for loading these.
        from evalbot.pipeline.trial import TrialOptions, try_product
        from evalbot.pipeline.trial_run import with_trial_run

        run = try_product(project, plan, TrialOptions(os.environ, jobs, _progress, say, judges), caller)
        if hand_over:
            from evalbot.pipeline.handover import write_handover

            summary = write_handover(hand_over, project, plan, run, caller)
            deliver(handover_in_words(summary), gate.output)
        gate.finish(run_gate(project, with_trial_run(request, project, run, caller), caller))


def _against(base: str | None, baseline: bool, since: str | None) -> Against | None:
    """Which of the options that name an earlier product was given."""
    given: list[Against] = []
    if base is not None:
        given.append("base")
    if baseline:
        given.append("baseline")
    if since is not None:
        given.append("since")
    if len(given) > 1:
        raise click.UsageError("Give only one of --base, --baseline and --since.")
    return next(iter(given), None)


@contextmanager
def _progress(title: str, total: int) -> Iterator[Callable[[], None]]:
    """Shows a bar on a terminal, and one line in a log."""
    if sys.stderr.isatty():
        with models.progress_bar(total, title) as advance:
            yield advance
        return
    say(f"{title}: {pluralize(total, 'run')}")
    yield lambda: None
