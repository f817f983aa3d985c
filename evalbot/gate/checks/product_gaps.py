"""The product passes only where trusted judges gave a verdict on all its traces, and on the base's."""

from collections.abc import Iterator

from evalbot.core.vocabulary import pluralize
from evalbot.gate.result.finding import Advice, Finding
from evalbot.gate.result.parts import by_reason, named
from evalbot.gate.result.product import ProductFigures

_NOT_CLEARED = "the product's outputs are not cleared"
_RUN_AGAIN = "Check that the product ran every case to its end on both sides, and run it again."


def check(product: ProductFigures) -> Iterator[Finding]:
    for gap in product.base.gaps if product.base else ():
        yield _gap("base_gap", gap, _RUN_AGAIN, headline=gap)

    gating = [judge for judge in product.judges if judge.gate]
    if not gating:
        advice = "Let a judge gate, or leave the product's traces out until one does."
        yield _gap("no_gating_judge", "every judge is a draft, so nothing is cleared", advice)

    unaligned = [judge.name for judge in gating if not judge.aligned]
    if len(unaligned) == 1:
        yield _gap("unaligned_judge", f"{named(unaligned)} is not aligned, so it clears nothing")
    elif unaligned:
        yield _gap("unaligned_judge", f"{named(unaligned)} are not aligned, so they clear nothing")

    partial = [judge for judge in gating if judge.unjudged]
    shares = [(each.name, f"judged {each.judged:,} of {each.judged + each.unjudged:,}") for each in partial]
    for names, share in by_reason(shares):
        advice = "Mend what kept the product's traces from being judged, and run again."
        yield _gap("product_unjudged", f"{names} {share}", advice)

    whole = {judge.name for judge in gating if not judge.unjudged}
    lacking = [each for each in product.against_base or () if each.unjudged and each.judge in whole]
    for names, verdicts in by_reason((each.judge, pluralize(each.unjudged, "verdict")) for each in lacking):
        yield _gap("base_unjudged", f"{names} lacked {verdicts} to compare with the base", _RUN_AGAIN)


def _gap(kind: str, reason: str, advice: str = "", headline: str = _NOT_CLEARED) -> Finding:
    return Finding(
        kind=kind,
        status="undecided",
        about="product",
        headline=headline,
        reasons=[reason],
        advice=[Advice(text=advice)] if advice else [],
        is_missing_evidence=True,
    )
