"""The product may have no more failures of a severity than the config's `limits` allow."""

from collections.abc import Iterator

from evalbot.core.vocabulary import SEVERITIES
from evalbot.gate.result.finding import Advice, Finding
from evalbot.gate.result.product import ProductFigures


def check(product: ProductFigures) -> Iterator[Finding]:
    reasons = []
    for severity in SEVERITIES:
        limit = product.limits.get(severity)
        if severity != "FATAL" and limit is not None and product.severity[severity] > limit:
            reasons.append(f"{product.severity[severity]:,} {severity}, limit {limit}")
    if reasons:
        yield Finding(
            kind="product_limits",
            status="blocked",
            about="product",
            headline="the product's outputs fail more often than the limits allow",
            reasons=reasons,
            advice=how_to_fix(product),
        )


def how_to_fix(product: ProductFigures) -> list[Advice]:
    """The steps for a product that has too many failures."""
    dismiss = "For a false alarm, comment the `/evalbot dismiss` command beside it"
    if product.severity["FATAL"]:
        dismiss += " (a FATAL takes a second person)"
    label = "For a false alarm, add the trace to the golden set as a pass."
    return [
        Advice(text="Fix the product, worst failure first."),
        Advice(text=label, on_pull_request=f"{dismiss}."),
    ]
