"""The bot runs none of a pull request's code, so its own run cannot measure a `python` judge."""

from collections.abc import Iterator

from evalbot.core.verdicts import Failure
from evalbot.core.vocabulary import PYTHON_SKIPPED
from evalbot.gate.evidence import Evidence
from evalbot.gate.result.finding import Finding


def check(judge: Evidence) -> Iterator[Finding]:
    failures = (outcome for outcome in judge.unjudged.values() if isinstance(outcome, Failure))
    if any(failure.cause == PYTHON_SKIPPED for failure in failures):
        yield Finding(
            kind="skipped",
            status="undecided",
            about="judge",
            judge=judge.name,
            headline=f"the bot skipped `{judge.name}`",
            reasons=["the bot runs no `python` judge, so see the pull request's check for this one"],
            is_missing_evidence=True,
        )
