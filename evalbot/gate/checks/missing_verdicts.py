"""A judge needs a current verdict on every counted trace. One is missing after an error, or when stale."""

from collections import Counter
from collections.abc import Iterator

from evalbot.core.verdicts import Failure, Stale
from evalbot.core.vocabulary import PYTHON_SKIPPED, pluralize
from evalbot.gate.checks.gaps import offer_after_errors
from evalbot.gate.evidence import Evidence
from evalbot.gate.result.finding import Advice, Finding

_NEVER_ASKED = "no verdict is recorded"
_BY_HAND = "`evalbot run` with the model's key set, and commit `.evalbot/records/`"
HOW_TO_RECORD = Advice(
    text=f"Run {_BY_HAND}.",
    with_bot=f"Run {_BY_HAND}. Or a maintainer can comment `/evalbot run`, which uses the repository's key.",
    with_bot_push=f"Comment `/evalbot record`, or run {_BY_HAND}.",
)
_HOW_TO_RETRY = Advice(text="Fix the cause of the errors, then `evalbot run` asks only for what is missing.")


def check(judge: Evidence) -> Iterator[Finding]:
    errors = _error_causes(judge)
    if errors:
        yield Finding(
            kind="errors",
            status="undecided",
            about="judge",
            judge=judge.name,
            headline=f"`{judge.name}` gave an error on {_share_of_traces(errors.total(), judge)}",
            reasons=[f"{pluralize(count, 'error')}: {cause}" for cause, count in errors.items()],
            advice=[_HOW_TO_RETRY],
            is_missing_evidence=True,
            offer_acceptance=offer_after_errors(errors),
        )
    stale = stale_causes(judge)
    if stale:
        yield Finding(
            kind="stale",
            status="undecided",
            about="judge",
            judge=judge.name,
            headline=_stale_headline(judge, stale),
            reasons=[_stale_reason(cause, count) for cause, count in stale.items()],
            # An error that stops the run leaves the rest unasked, though the key is set.
            advice=[] if errors else [HOW_TO_RECORD],
            is_missing_evidence=True,
            # On GitHub, a verdict stays stale only where the run has no key, or the model is down.
            offer_acceptance="on_github",
        )


def stale_causes(judge: Evidence) -> Counter[str]:
    """How many traces have no current verdict, for each cause."""
    return Counter(_cause_of(outcome) for outcome in judge.unjudged.values() if isinstance(outcome, Stale))


def _error_causes(judge: Evidence) -> Counter[str]:
    """How many traces had an error, for each cause. A skipped `python` judge has a check of its own."""
    causes = (outcome.cause for outcome in judge.unjudged.values() if isinstance(outcome, Failure))
    return Counter(cause for cause in causes if cause != PYTHON_SKIPPED)


def _cause_of(stale: Stale) -> str:
    if stale.set_aside:
        return "`--fresh` has not asked again yet"
    if not stale.changed:
        return _NEVER_ASKED
    return f"the {' and '.join(stale.changed)} changed"


def _stale_headline(judge: Evidence, stale: Counter[str]) -> str:
    if not judge.verdicts and list(stale) == [_NEVER_ASKED]:
        return f"`{judge.name}` has not been run on its golden traces yet"
    return f"`{judge.name}` has no current verdict on {_share_of_traces(stale.total(), judge)}"


def _stale_reason(cause: str, count: int) -> str:
    if cause == _NEVER_ASKED:
        return f"the record has no verdict on {pluralize(count, 'trace')}"
    return f"{pluralize(count, 'recorded verdict is', 'recorded verdicts are')} stale, since {cause}"


def _share_of_traces(count: int, judge: Evidence) -> str:
    return f"{count:,} of {pluralize(len(judge.counted), 'golden trace')}"
