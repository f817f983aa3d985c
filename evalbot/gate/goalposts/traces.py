"""The goalposts in a judge's golden traces: their presence, labels, waivers and severities."""

from collections.abc import Iterator

from evalbot.gate.evidence import Evidence
from evalbot.gate.goalposts.changes import TRACE_FATES, moved
from evalbot.gate.goalposts.settings import softened
from evalbot.gate.lineage import JudgePair
from evalbot.gate.result.change import Change, Move
from evalbot.traces.trace import GoldenTrace


def trace_changes(pair: JudgePair) -> Iterator[Change]:
    """Every way in which the head's golden traces demand less of a judge."""
    yield from _lost_traces(pair)
    yield from _committed_verdict_changes(pair)
    yield from _label_changes(pair)
    yield from _added_passes(pair)


def clears_fatal(pair: JudgePair, trace: GoldenTrace) -> bool:
    """Whether this trace's label would clear an identical output of the product that a FATAL judge fails."""
    return trace.label == "pass" and pair.head.config.severity == "FATAL" and _is_labelled_by_people(pair)


def _is_labelled_by_people(pair: JudgePair) -> bool:
    """False in a chain, where the labels are the reference's verdicts, and how it decides is free."""
    return not pair.base.config.reference and not pair.head.config.reference


def _trace_moved(
    pair: JudgePair, kind: Move, judge: Evidence, trace: GoldenTrace, description: str = ""
) -> Change:
    """A change to one of `judge`'s traces. An acceptance holds for its content and its label."""
    pinned = [judge.content(trace), _is_labelled_by_people(pair) and trace.label]
    return moved(kind, description or TRACE_FATES[kind], pinned, trace.id)


def _lost_traces(pair: JudgePair) -> Iterator[Change]:
    """The base's counted traces that are gone, rewritten or no longer counted."""
    for old in pair.deleted:
        yield _trace_moved(pair, "deleted", pair.base, old)
    for _, now in pair.rewritten:
        yield _trace_moved(pair, "rewritten", pair.head, now)
    for old, now in pair.uncounted:
        yield _trace_moved(pair, "moved_to_train" if now.split == "train" else "blanked", pair.base, old)


def _committed_verdict_changes(pair: JudgePair) -> Iterator[Change]:
    """A `verdict` judge's answers are text in the golden files, which no model can verify."""
    base = pair.base
    head = pair.head
    if not (base.config.verdict_fields and head.config.verdict_fields):
        return
    for old, now in pair.kept:
        before = base.verdicts.get(old.id)
        after = head.verdicts.get(now.id)
        if before is None or after is None or before.verdict == after.verdict:
            continue
        if old.id in base.mistakes and now.id not in head.mistakes:
            yield _trace_moved(pair, "verdict_corrected", head, now)
        elif clears_fatal(pair, now) and now.id in head.mistakes:
            yield _trace_moved(pair, "pass_added", head, now)


def _label_changes(pair: JudgePair) -> Iterator[Change]:
    """Changes to a trace's label, waiver or severity."""
    base = pair.base.config
    head = pair.head.config
    by_people = _is_labelled_by_people(pair)
    for old, now in [*pair.kept, *pair.rewritten]:
        if by_people and old.label != now.label:
            yield _trace_moved(pair, "relabelled", pair.head, now, f"relabelled: {old.label} → {now.label}")
        if now.id in head.waivers and old.id not in base.waivers:
            yield _trace_moved(pair, "waived", pair.head, now)
        if old.severity != now.severity and (now.label == "fail" or not by_people):
            how = softened(pair, old.severity or base.severity, now.severity or head.severity)
            if how:
                yield _trace_moved(pair, "severity_lowered", pair.head, now, f"severity {how}")


def _added_passes(pair: JudgePair) -> Iterator[Change]:
    """New passes that would clear an output which a FATAL judge fails."""
    head = pair.head
    for new in pair.new:
        # A waiver lets a trace merge with no verdict, or with one that nobody could verify.
        if clears_fatal(pair, new) and (new.id in head.mistakes or new.id in head.config.waivers):
            yield _trace_moved(pair, "pass_added", head, new)
