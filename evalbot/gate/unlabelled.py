"""Sets an edited judge's verdicts on unlabelled traces beside those of its old version.

No check reads this. Without labels, a judge that stops raising false alarms looks like one that starts
missing failures, so only a person can tell whether the edit is good.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from evalbot.core.verdicts import Failure, Fingerprint, Outcome, Verdict
from evalbot.gate.cases import Detail, quotation
from evalbot.gate.result.unlabelled import ChangedVerdict, UnlabelledChanges
from evalbot.traces.trace import Fields, Trace


@dataclass(frozen=True)
class UnlabelledTrace:
    """A trace that the judge is not measured on."""

    trace: Trace
    case: str | None = None
    """The product's case that it is a trial of. None for a row of a golden file."""
    in_test: bool = False
    """It is in the `test` split, or its case is."""


@dataclass(frozen=True)
class OutcomePair:
    """What the old and the new version of a judge made of one trace."""

    subject: UnlabelledTrace
    before: Outcome
    after: Outcome

    @property
    def is_compared(self) -> bool:
        return isinstance(self.before, Verdict) and isinstance(self.after, Verdict)

    @property
    def has_changed(self) -> bool:
        if isinstance(self.before, Verdict) and isinstance(self.after, Verdict):
            return self.before.verdict != self.after.verdict
        return False


@dataclass(frozen=True)
class UnlabelledEvidence:
    """An edited judge, with the outcomes of both its versions on a sample of unlabelled traces."""

    judge: str
    definition: Fingerprint
    """The new version's."""
    content: Callable[[Trace], Fields]
    """Gives the fields of a trace that the new version sees."""
    pairs: Sequence[OutcomePair] = ()
    stopped: str | None = None
    """Why the work ended early, as a sentence."""


def unlabelled_changes(evidence: UnlabelledEvidence, detail: Detail) -> UnlabelledChanges:
    """The traces whose verdict the edit changed, in each direction."""
    pairs = evidence.pairs
    changes = UnlabelledChanges(
        judge=evidence.judge,
        sampled=len(pairs),
        compared=sum(pair.is_compared for pair in pairs),
        from_product=sum(pair.subject.case is not None for pair in pairs),
        incomplete=_why_incomplete(evidence),
    )
    # Held-out traces have nothing to read, so they come last.
    for pair in sorted(pairs, key=lambda pair: pair.subject.in_test):
        if not pair.has_changed:
            continue
        assert isinstance(pair.after, Verdict)
        listed = changes.now_pass if pair.after.verdict == "pass" else changes.now_fail
        listed.append(_changed_verdict(pair, evidence, detail))
    return changes


def _changed_verdict(pair: OutcomePair, evidence: UnlabelledEvidence, detail: Detail) -> ChangedVerdict:
    assert isinstance(pair.before, Verdict)
    assert isinstance(pair.after, Verdict)
    trace = pair.subject.trace
    is_golden = pair.subject.case is None
    if pair.subject.in_test and not detail.show_test:
        return ChangedVerdict(
            **quotation(trace, content={}, verdict=None), is_golden=is_golden, held_out=True
        )
    quoted = quotation(trace, evidence.content(trace), pair.after)
    return ChangedVerdict(**quoted, is_golden=is_golden, reasoning_before=pair.before.reasoning)


def _why_incomplete(evidence: UnlabelledEvidence) -> str | None:
    """What stopped the work, or else the commonest reason for a missing verdict."""
    if evidence.pairs and all(pair.is_compared for pair in evidence.pairs):
        return None
    stopped = evidence.stopped
    reasons = Counter[str]()
    for pair in evidence.pairs:
        for version, outcome in (("new", pair.after), ("old", pair.before)):
            # A failure that stopped the work says which version it was, and has no advice for the other.
            if isinstance(outcome, Failure) and (stopped is None or outcome.cause in stopped):
                reasons[f"The {version} version gave no verdict: {outcome.cause}."] += 1
    return max(reasons, key=reasons.__getitem__, default=stopped)
