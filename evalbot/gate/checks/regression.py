"""The product may not fail more often than the base's does, beyond noise, unless that is accepted."""

from collections.abc import Iterator

from evalbot.gate.change_in_words import change_in_words, ranked
from evalbot.gate.result.finding import Acceptance, Advice, Finding
from evalbot.gate.result.product import ProductFigures


def check(product: ProductFigures) -> Iterator[Finding]:
    for judge in ranked(product.against_base or []):
        if judge.is_regression:
            yield Finding(
                kind="regression",
                status="blocked",
                about="product",
                judge=judge.judge,
                headline=change_in_words(judge),
                reasons=[f"worse than the base on `{judge.judge}`"],
                advice=[Advice(text="Read the newly failing cases, and fix the product.")],
                acceptance=Acceptance(code=judge.code, what="the regression as a trade-off"),
            )
