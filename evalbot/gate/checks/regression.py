"""The product may not fail more often than the base's does, beyond noise, unless that is accepted."""

import shlex
from collections.abc import Iterator

from evalbot.gate.change_in_words import change_in_words, ranked
from evalbot.gate.result.finding import Acceptance, Advice, Finding
from evalbot.gate.result.product import AgainstBase, ProductFigures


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
                advice=_advice(product, judge),
                acceptance=Acceptance(code=judge.code, what="the regression as a trade-off"),
            )


def _advice(product: ProductFigures, comparison: AgainstBase) -> list[Advice]:
    """To fix the product, unless people have found that most of the judge's flags are wrong."""
    if comparison.rejected > comparison.confirmed:
        judge = next(judge for judge in product.judges if judge.name == comparison.judge)
        wrong = Advice(text=f"By people's labels, `{judge.name}` is wrong on this product.")
        return [wrong, *judge.how_to_fix]
    advice = [Advice(text="Read the newly failing cases, and fix the product.")]
    if not comparison.confirmed:
        advice.append(_how_to_label(product))
    return advice


def _how_to_label(product: ProductFigures) -> Advice:
    """`review` finds the traces of a `trial` by itself, and must be told where others are."""
    words = ["evalbot", "review"]
    fetch = "fetch them as shown below"
    if product.base and product.severity_per_round is None:
        fetch = "download them from the run"
        for file in product.files:
            words += ["--traces", file.path]
        for path in product.base.paths:
            words += ["--base-traces", path]
    label = f"label them with `{shlex.join(words)}`."
    return Advice(
        text=f"If you doubt that these traces fail, {label}",
        on_github=f"If you doubt that these traces fail, {fetch}, and {label}",
    )
