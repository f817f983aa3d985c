"""`evalbot draw`: put the traces most worth a label first."""

import sys
from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import click

from evalbot.cli import models, options
from evalbot.cli.output import say
from evalbot.core.errors import InputError
from evalbot.core.verdicts import Failure, Outcome, Stale
from evalbot.core.vocabulary import EXIT_CODES, pluralize

if TYPE_CHECKING:
    from evalbot.review.drawing import Marks
    from evalbot.review.items import LabelSlot

_REASONS = {
    "flagged": "flagged by a judge",
    "split": "on which a judge was unsure",
    "new kind": "unlike any that has a label",
    "uniform": "drawn uniformly",
    "rest": "left for last",
}


@click.command(short_help="Judge unlabelled traces, so that `review` shows the likely failures first.")
@options.files
@options.config
@options.judges
@click.option("--size", type=click.IntRange(1), help="Take only this many new traces, at random.")
@click.option("--seed", default=0, show_default=True, help="Another seed gives other draws.")
@models.options
def command(size: int | None, seed: int, calls: models.CallOptions, **choices: Any) -> None:
    """Order the unlabelled golden traces, or those in FILES, for the "Worth a label" queue of `review`.

    Traces that a judge flags or is unsure of come first, with kinds that have no label yet. Uniform draws
    are mixed in, and only those measure a judge's error rates. Each trace gets a `drawn` field that says how
    it was picked.
    """
    from evalbot.pipeline.admission import judge_traces
    from evalbot.review import drawing
    from evalbot.review.options import ReviewOptions
    from evalbot.review.store import TraceStore

    store = TraceStore(ReviewOptions(**choices, is_drawing=True))
    snapshot = store.snapshot()
    project = snapshot.scope.project
    if project is None or not snapshot.scope.judges:
        fix = "Label some in `evalbot review`, and draft a judge there."
        raise InputError("There is no judge to order the traces by.", fix=fix)
    pool = drawing.take_pool(snapshot, size, seed)
    if not pool:
        say("There is nothing to draw: every trace has a label, or was drawn before.")
        say("To draw for a new judge, name it with `--judge`.")
        return

    slots = [slot for item in drawing.to_judge(snapshot, pool) for slot in item.main_slots]
    with calls.caller(project) as caller:
        outcomes = judge_traces(project, [(slot.criterion.judge, slot.trace) for slot in slots], caller)
    if calls.dry_run:
        planned = caller.usage(project.config).planned_calls or 0
        say(f"Dry run: {pluralize(len(pool), 'trace')} take at least {pluralize(planned, 'call')}.")
        return
    unasked = sum(isinstance(outcome, Stale) for outcome in outcomes)
    if unasked:
        missing = pluralize(unasked, "verdict is", "verdicts are")
        say(f"Nothing was written, because {missing} missing: {caller.stopped}")
        sys.exit(EXIT_CODES["undecided"])
    for judge in snapshot.scope.judges:
        _report_failures(judge, slots, outcomes)

    by_slot = {slot.key: outcome for slot, outcome in zip(slots, outcomes, strict=True)}
    marks = drawing.ranked(snapshot, pool, by_slot, seed)
    store.save(partial(drawing.mark_edits, marks))
    click.echo(f"Ordered {pluralize(len(marks), 'trace')}: {_tally(marks)}.")
    say('Label them in the "Worth a label" queue of `evalbot review`, which also says how many it takes.')


def _report_failures(judge: str, slots: "Sequence[LabelSlot]", outcomes: Sequence[Outcome]) -> None:
    """Says where the judge gave no verdict, and exits if it gave none at all."""
    asked = {
        slot.trace.id: outcome for slot, outcome in zip(slots, outcomes, strict=True) if slot.judge == judge
    }
    failures = {id: outcome for id, outcome in asked.items() if isinstance(outcome, Failure)}
    if not failures:
        return
    id = next(iter(failures))
    share = f"{len(failures):,} of {len(asked):,}"
    say(f"`{judge}` gave no verdict on {share}, such as `{id}`: {failures[id].cause}.")
    if len(failures) == len(asked):
        say("Nothing was written. Fix that judge, or choose others with `--judge`.")
        sys.exit(EXIT_CODES["undecided"])


def _tally(marks: "Marks") -> str:
    counts = Counter(mark.get("why", "uniform") for mark in marks.values())
    return ", ".join(f"{counts[reason]:,} {words}" for reason, words in _REASONS.items() if counts[reason])
