"""The product may not break off more often than the base's does, and must finish every case at least once."""

from collections.abc import Iterator

from evalbot.core.errors import listed
from evalbot.core.vocabulary import pluralize
from evalbot.gate.change_in_words import rates
from evalbot.gate.checks.gaps import gap
from evalbot.gate.result.finding import Acceptance, Advice, Finding
from evalbot.gate.result.product import ProductFigures

HOW_TO_FINISH = Advice(text="Read why the trials are unfinished, and fix the product or what runs it.")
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
            advice=[HOW_TO_FINISH],
            acceptance=Acceptance(code=change.code, what="the unfinished trials"),
        )
    if unfinished.lost_cases:
        cases = pluralize(len(unfinished.lost_cases), "case")
        reason = f"no trial finished in {listed(unfinished.lost_cases)}"
        yield gap("lost_cases", f"the product broke off in every trial of {cases}", reason, HOW_TO_FINISH)
    elif unfinished.mostly_broke:
        yield gap("lost_cases", "most of the product's trials did not finish", share, HOW_TO_FINISH)
