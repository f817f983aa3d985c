"""The product may have no more failures of a severity than the config's `limits` allow."""

from collections.abc import Iterator

from evalbot.gate.result.finding import Advice, Finding
from evalbot.gate.result.product import ProductFigures

HOW_TO_FIX = (
    Advice(text="Fix the product, worst failure first."),
    Advice(
        text="For a false alarm, add the trace to the golden set as a pass.",
        on_pull_request="For a false alarm, comment the `/evalbot dismiss` command beside it.",
    ),
)


def check(product: ProductFigures) -> Iterator[Finding]:
    per = " a round" if product.severity_per_round else ""
    reasons = []
    for severity, failures in product.over_limits.items():
        reasons.append(f"{round(failures, 2):,g} {severity}{per}, limit {product.limits[severity]}")
    if reasons:
        yield Finding(
            kind="product_limits",
            status="blocked",
            about="product",
            headline="the product's outputs fail more often than the limits allow",
            reasons=reasons,
            advice=list(HOW_TO_FIX),
        )
