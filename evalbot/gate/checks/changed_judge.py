"""Where a judge and the product both changed, both versions of the judge must give the same answer.

A rule that follows a renamed tool fails the base's old name, so any head would look better under it.
"""

from collections.abc import Iterator

from evalbot.gate.change_in_words import change_in_words, rates
from evalbot.gate.result.finding import Advice, Finding
from evalbot.gate.result.product import ProductFigures

_ADVICE = "Read the head's failures yourself, since neither version of the judge may fit both sides."


def check(product: ProductFigures) -> Iterator[Finding]:
    for judge in product.against_base or ():
        own = judge.under_own_judges
        if not (own and judge.can_block and judge.is_disputed):
            continue
        if own.cases < judge.cases:
            under_own = f"the base's version judged only {own.cases:,} of {judge.cases:,} cases"
        else:
            under_own = f"{rates(own)} when the base is judged by its own version"
        yield Finding(
            kind="changed_judge",
            status="undecided",
            about="product",
            judge=judge.judge,
            headline=change_in_words(judge),
            reasons=[f"`{judge.judge}` failures are {rates(judge)} under the new version, but {under_own}"],
            advice=[Advice(text=_ADVICE)],
            is_missing_evidence=True,
        )
