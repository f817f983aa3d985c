"""The product passes only if it was run, and trusted judges gave a verdict on all its finished trials."""

from collections.abc import Iterator

from evalbot.core.vocabulary import pluralize
from evalbot.gate.result.finding import Advice, Finding
from evalbot.gate.result.parts import by_reason, named
from evalbot.gate.result.product import ProductFigures, ProductJudge

_FIX_ERRORS = Advice(text="Fix the cause of the errors. Another run asks only for the missing verdicts.")
_GIVE_KEY = Advice(
    text="Run again with the judge's key, and with no limit on calls.",
    on_pull_request=(
        "Check that the job has the judge's key. A fork's pull request gets no secrets, "
        "and Dependabot's gets only those under Settings, Secrets and variables, Dependabot."
    ),
)


def check(product: ProductFigures) -> Iterator[Finding]:
    if product.not_run:
        yield _gap("product_not_run", "the product was not tried", product.not_run.removesuffix("."))
    gating = [judge for judge in product.judges if judge.gate]
    if not gating:
        advice = Advice(text="Remove `gate: false` from a judge that is within its budget.")
        yield _gap("no_gating_judge", "no judge can pass the product", "every judge is a draft", advice)
    yield from _missing_verdicts(product, gating)

    untrusted = [judge.name for judge in gating if not (judge.aligned or judge.only_compares)]
    if untrusted:
        yield _gap(
            "unaligned_judge",
            f"the product cannot pass on the word of {named(untrusted)}",
            f"a pass from {named(untrusted)} counts only once the check on the golden traces passes",
            Advice(text="See the judge's own section for what it lacks."),
        )


def _missing_verdicts(product: ProductFigures, gating: list[ProductJudge]) -> Iterator[Finding]:
    partial = [judge for judge in gating if judge.unjudged]
    advice = _FIX_ERRORS if any(judge.problems for judge in partial) else _GIVE_KEY
    shares = [(each.name, f"judged {each.judged:,} of {each.judged + each.unjudged:,}") for each in partial]
    for names, share in by_reason(shares):
        yield _gap("product_unjudged", f"{names} {share} product traces", f"{names} {share}", advice)

    whole = {judge.name for judge in gating if not judge.unjudged}
    lacking = [each for each in product.against_base or () if each.unjudged and each.judge in whole]
    advice = _FIX_ERRORS if any(judge.base_problems for judge in lacking) else _GIVE_KEY
    for names, trials in by_reason((each.judge, pluralize(each.unjudged, "trial")) for each in lacking):
        reason = f"{names} gave no verdict on {trials} of the comparison with the base"
        yield _gap("base_unjudged", "the comparison with the base lacks verdicts", reason, advice)


def _gap(kind: str, headline: str, reason: str, *advice: Advice) -> Finding:
    return Finding(
        kind=kind,
        status="undecided",
        about="product",
        headline=headline,
        reasons=[reason],
        advice=list(advice),
        is_missing_evidence=True,
    )
