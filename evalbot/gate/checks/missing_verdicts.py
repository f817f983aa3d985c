"""A judge needs a current verdict on every counted trace. One is missing after an error, or when stale."""

from collections import Counter
from collections.abc import Iterator

from evalbot.core.verdicts import Failure, Stale
from evalbot.core.vocabulary import PYTHON_SKIPPED, pluralize
from evalbot.gate.evidence import Evidence
from evalbot.gate.result.finding import Advice, Finding

_RECORD = "Run `evalbot run` with a key and commit `.evalbot/records/`"
_HOW_TO_RECORD = Advice(
    text=f"{_RECORD}.",
    with_bot=f"{_RECORD}. Or a maintainer can comment `/evalbot run`, which asks with the repository's key.",
    with_bot_push=f"{_RECORD}, or comment `/evalbot record`.",
)
_HOW_TO_RETRY = Advice(text="Mend the cause of the errors, then `evalbot run` asks only for what is missing.")


def check(judge: Evidence) -> Iterator[Finding]:
    errors = _error_causes(judge)
    stale = stale_causes(judge)
    if not errors and not stale:
        return
    judged = f"{len(judge.cells):,} of"
    reasons = [f"{count:,} stale: {cause}" for cause, count in stale.items()]
    reasons += [f"{pluralize(count, 'error')}: {cause}" for cause, count in errors.items()]
    reasons.append(f"judged {judged} {len(judge.counted):,}")
    if errors:
        kind = "errors"
        headline = f"`{judge.name}` judged only {judged} {pluralize(len(judge.counted), 'trace')}"
        advice = _HOW_TO_RETRY
    else:
        kind = "stale"
        headline = f"{pluralize(stale.total(), 'verdict is', 'verdicts are')} stale"
        advice = _HOW_TO_RECORD
    yield Finding(
        kind=kind,
        status="undecided",
        about="judge",
        judge=judge.name,
        headline=headline,
        reasons=reasons,
        advice=[advice],
        is_missing_evidence=True,
    )


def stale_causes(judge: Evidence) -> Counter[str]:
    """How many traces have no current verdict, for each cause."""
    return Counter(_cause_of(outcome) for outcome in judge.unjudged.values() if isinstance(outcome, Stale))


def _error_causes(judge: Evidence) -> Counter[str]:
    """A skipped `python` judge is left out, since it has a check of its own."""
    causes = (outcome.cause for outcome in judge.unjudged.values() if isinstance(outcome, Failure))
    return Counter(cause for cause in causes if cause != PYTHON_SKIPPED)


def _cause_of(stale: Stale) -> str:
    if stale.set_aside:
        return "`--fresh` has not asked again yet"
    if not stale.changed:
        return "no verdict is recorded"
    return f"the {' and '.join(stale.changed)} changed"
