"""The product may not break off more often than the base's does, and must finish every case at least once."""

from collections.abc import Iterator

from evalbot.core.errors import listed
from evalbot.core.vocabulary import pluralize
from evalbot.gate.change_in_words import rates
from evalbot.gate.result.finding import Acceptance, Advice, Finding
from evalbot.gate.result.product import ProductFigures

UNFINISHED_ADVICE = "Read why the trials are unfinished, and fix the product or the script that runs it."
_AFTER_AN_OUTAGE = Advice(on_github="If the cause was an outage, re-run all the workflow's jobs.")


def check(product: ProductFigures) -> Iterator[Finding]:
    unfinished = product.unfinished
    if unfinished is None:
        return
    share = f"{unfinished.head:,} of {pluralize(unfinished.head_trials, 'trial')} did not finish"
    change = unfinished.against_base
    if change and change.worse:
        yield Finding(
            kind="unfinished",
            status="blocked",
            about="product",
            headline=f"the product leaves more trials unfinished: {rates(change)}",
            reasons=[f"{share}, against {unfinished.base:,} on the base"],
            advice=[Advice(text=UNFINISHED_ADVICE)],
            acceptance=Acceptance(code=change.code, what="the unfinished trials"),
        )
    if unfinished.lost_cases:
        cases = pluralize(len(unfinished.lost_cases), "case")
        reason = f"no trial finished in {listed(unfinished.lost_cases)}"
        yield _missing_evidence(f"the product broke off in every trial of {cases}", reason)
    elif unfinished.mostly_broke:
        yield _missing_evidence("most of the product's trials did not finish", share)


def _missing_evidence(headline: str, reason: str) -> Finding:
    return Finding(
        kind="lost_cases",
        status="undecided",
        about="product",
        headline=headline,
        reasons=[reason],
        advice=[Advice(text=UNFINISHED_ADVICE), _AFTER_AN_OUTAGE],
        is_missing_evidence=True,
    )
