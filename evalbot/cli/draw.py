"""`evalbot draw`: put the traces most worth a label first."""

import sys
from collections import Counter
from typing import Any

import click

from evalbot.cli import models, options
from evalbot.cli.output import say
from evalbot.core.errors import InputError
from evalbot.core.verdicts import Failure, Stale
from evalbot.core.vocabulary import EXIT_CODES, pluralize

_REASONS = {
    "flagged": "flagged",
    "split": "with a split verdict or none",
    "new kind": "of a new kind",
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
    from evalbot.review.scope import Choices
    from evalbot.review.store import TraceStore

    store = TraceStore(Choices(**choices, is_drawing=True))
    snapshot = store.snapshot()
    project = snapshot.scope.project
    if project is None or not snapshot.scope.subjects[0].name:
        fix = "Label some in `evalbot review`, and draft a judge there."
        raise InputError("There is no judge to order the traces by.", fix=fix)
    pool = drawing.take_pool(snapshot, size, seed)
    if not pool:
        say("There is nothing to draw: each trace has a label or a mark. For a new judge, give `--judge`.")
        return
    slots = [slot for reading in drawing.to_judge(snapshot, pool) for slot in reading.slots if slot.judge]
    with calls.caller(project) as caller:
        outcomes = judge_traces(project, [(slot.subject.judge, slot.trace) for slot in slots], caller)
    if calls.dry_run:
        planned = caller.usage(project.config).planned_calls or 0
        say(f"Dry run: {pluralize(len(pool), 'trace')} take at least {pluralize(planned, 'call')}.")
        return
    if unasked := sum(isinstance(outcome, Stale) for outcome in outcomes):
        say(f"Nothing was written, as {pluralize(unasked, 'verdict')} could not be had: {caller.stopped}")
        sys.exit(EXIT_CODES["undecided"])
    by_slot = {slot.key: outcome for slot, outcome in zip(slots, outcomes, strict=True)}
    for name, asked in Counter(name for name, _ in by_slot).items():
        failed = [(id, o) for (judge, id), o in by_slot.items() if judge == name and isinstance(o, Failure)]
        if failed:
            id, first = failed[0]
            say(f"`{name}` gave no verdict on {len(failed):,} of {asked:,}, such as `{id}`: {first.cause}.")
        if len(failed) == asked:
            say("Nothing was written. Mend that judge, or choose others with `--judge`.")
            sys.exit(EXIT_CODES["undecided"])
    marks = drawing.ranked(snapshot, pool, by_slot, seed)
    store.save(lambda now: {(slot.key, "drawn"): marks[id] for id in marks for slot in now.reading(id).slots})
    reasons = Counter(mark.get("why", "uniform") for mark in marks.values())
    tally = ", ".join(f"{reasons[why]:,} {words}" for why, words in _REASONS.items() if reasons[why])
    click.echo(f"Ordered {pluralize(len(marks), 'trace')}: {tally}.")
    say('Label them in the "Worth a label" queue of `evalbot review`, which also says how many it takes.')
