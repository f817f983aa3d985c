"""One FATAL failure in the product's traces blocks, until a second person accepts that judge and case."""

from collections.abc import Iterator, Sequence

from evalbot.core.errors import listed
from evalbot.core.vocabulary import pluralize
from evalbot.gate.checks.product_limits import HOW_TO_FIX
from evalbot.gate.result.finding import Acceptance, Advice, Finding
from evalbot.gate.result.parts import named
from evalbot.gate.result.product import ProductFailure, ProductFigures

# A longer command would be pasted unread. Each further failure shows its code beside it.
_MOST_OFFERED = 10


def check(product: ProductFigures) -> Iterator[Finding]:
    fatal = [failure for failure in product.failures if failure.counts and failure.severity == "FATAL"]
    standing = [failure for failure in fatal if not failure.accepted_by]
    if standing:
        yield from _findings(standing, _headline(product, standing), _advice(product, standing))
    accepted = [failure for failure in fatal if failure.accepted_by]
    if accepted:
        yield from _findings(accepted, f"the product has {_count(accepted)}, in {_cases(accepted)}", [])


def _findings(failures: Sequence[ProductFailure], headline: str, advice: list[Advice]) -> Iterator[Finding]:
    """One finding for each code. The first speaks for them all."""
    by_code = {failure.code: failure for failure in failures}
    judges = named(list(dict.fromkeys(failure.judge for failure in failures)))
    reasons = [f"{_count(failures)} under {judges}, in {_cases(failures)}"]
    for code, failure in list(by_code.items())[:_MOST_OFFERED]:
        yield Finding(
            kind="product_fatal",
            status="blocked",
            about="product",
            judge=failure.judge,
            headline=headline,
            reasons=reasons,
            advice=advice,
            fatal=True,
            acceptance=Acceptance(code=code, what="a real FATAL failure"),
        )
        reasons = []


def _headline(product: ProductFigures, failures: Sequence[ProductFailure]) -> str:
    headline = f"{_count(failures)} in the product's outputs"
    if product.base is None or product.base.unreadable:
        return headline
    new = sum(not failure.on_base for failure in failures)
    if new:
        return f"{headline}, {new:,} new"
    return f"{headline}, also on the base"


def _advice(product: ProductFigures, failures: Sequence[ProductFailure]) -> list[Advice]:
    advice = [*HOW_TO_FIX, Advice(on_pull_request="Only a second person can dismiss a FATAL.")]
    failing = {failure.judge for failure in failures}
    known = [
        judge.judge for judge in product.against_base or () if judge.judge in failing and judge.base_rate
    ]
    if known:
        text = f"The base fails {named(known)} too. To block only on a rise, set `known_failures: true`."
        advice.append(Advice(text=text))
    return advice


def _cases(failures: Sequence[ProductFailure]) -> str:
    return listed(dict.fromkeys(failure.case or failure.id for failure in failures), _MOST_OFFERED)


def _count(failures: Sequence[ProductFailure]) -> str:
    return pluralize(len(failures), "FATAL failure")
