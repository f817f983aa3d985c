"""Opens what the command line asked to review: the golden files, and any traces of the product."""

from collections.abc import Callable
from dataclasses import replace

from evalbot.core.errors import InputError, listed
from evalbot.pipeline.project import Project
from evalbot.pipeline.redaction import Redaction
from evalbot.review.changed_verdicts import changed_golden_rows, changed_trials
from evalbot.review.options import ReviewOptions
from evalbot.review.product_traces import offer_product_traces, picks_by_difference, product_cases
from evalbot.review.snapshot import OfferedTraces, TraceSnapshot
from evalbot.review.store import TraceStore

Say = Callable[[str], None]


def open_store(options: ReviewOptions, say: Say) -> TraceStore:
    """The files under review, with the product's traces on offer beside them."""
    store = TraceStore(options)
    add_product_traces(store, say)
    store.snapshot().require_shown_fields()
    return store


def add_product_traces(store: TraceStore, say: Say) -> None:
    """Offers those whose verdict an edit changed, and those in `--traces` or else of the last `trial`."""
    scope = store.snapshot().scope
    if scope.project and scope.judges:
        _offer(store, scope.project, say)
    elif store.options.traces:
        fix = "To label them with no judge, run `evalbot import` on them, and review the file that it writes."
        raise InputError("`--traces` adds to a judge's golden file, and there is no judge here.", fix=fix)


def _offer(store: TraceStore, project: Project, say: Say) -> None:
    snapshot = store.snapshot()
    judges = snapshot.scope.judges
    picks = changed_trials(project, judges)
    cases = product_cases(project, store.options, say)
    if cases:
        picks += picks_by_difference(project, cases, judges)
    offered = OfferedTraces()
    if picks:
        redaction = Redaction.of(project)
        offered = offer_product_traces(snapshot, project, picks, redaction)
        say("\n".join(_offer_in_words(snapshot, offered, redaction)))
    changed_rows = changed_golden_rows(project, judges)
    if picks or changed_rows:
        store.offer(replace(offered, changed_rows=changed_rows))


def _offer_in_words(snapshot: TraceSnapshot, offered: OfferedTraces, redaction: Redaction) -> list[str]:
    options = snapshot.scope.options
    source = "the last run"
    if options.traces:
        source = listed([*options.traces, *options.base_traces])
    files = [snapshot.scope.files[path] for path, rows in offered.rows.items() if rows]
    if not files:
        return [f"Every finished product trace from {source} is in the golden files already."]
    opened = (
        f"Opened the product's traces from {source}. Each one that gets a label is added to {listed(files)}."
    )
    return [opened, *redaction.summary()]
