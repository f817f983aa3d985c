"""One FATAL failure in the product's traces blocks."""

from collections.abc import Iterator

from evalbot.core.vocabulary import pluralize
from evalbot.gate.checks.product_limits import how_to_fix
from evalbot.gate.result.finding import Finding
from evalbot.gate.result.product import ProductFigures


def check(product: ProductFigures) -> Iterator[Finding]:
    fatal = [failure for failure in product.failures if failure.counts and failure.severity == "FATAL"]
    if not fatal:
        return
    failures = pluralize(len(fatal), "FATAL failure")
    headline = f"{failures} in the product's outputs"
    if product.base and not product.base.unreadable:
        new = sum(not failure.on_base for failure in fatal)
        headline += f", {new:,} new" if new else ", also on the base"
    yield Finding(
        kind="product_fatal",
        status="blocked",
        about="product",
        headline=headline,
        reasons=[failures],
        advice=how_to_fix(product),
        fatal=True,
    )
