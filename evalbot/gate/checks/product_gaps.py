"""The product passes only if trusted judges gave a verdict on all its finished trials."""

from collections.abc import Iterator, Sequence
from statistics import mode

from evalbot.core.vocabulary import pluralize
from evalbot.gate.checks.gaps import gap, offer_after_errors
from evalbot.gate.result.finding import Advice, Finding
from evalbot.gate.result.parts import Problem, by_reason
from evalbot.gate.result.product import ProductFigures, ProductJudge

_ALIGN_FIRST = Advice(text="A judge can pass the product once it passes on its own golden traces.")
_GIVE_KEY = Advice(
    text="Run again with the judge's key set, and without `--max-calls` or `--dry-run`.",
    on_pull_request=(
        "Check that the job has the judge's key. A fork's pull request gets no secrets, "
        "and Dependabot's gets only those under Settings, Secrets and variables, Dependabot."
    ),
)


def check(product: ProductFigures) -> Iterator[Finding]:
    gating = [judge for judge in product.judges if judge.gate]
    if not gating:
        advice = Advice(text="Remove `gate: false` from a judge that is within its budget.")
        yield gap("no_gating_judge", "no judge can pass the product", "every judge is a draft", advice)
    yield from _missing_verdicts(product, gating)

    untrusted = [judge for judge in gating if not (judge.aligned or judge.only_compares)]
    for names, why in by_reason((judge.name, judge.why_not_aligned) for judge in untrusted):
        yield gap(
            "unaligned_judge",
            f"the product cannot pass until {names} can be trusted",
            f"a pass from {names} does not count yet ({why})",
            _ALIGN_FIRST,
        )


def _missing_verdicts(product: ProductFigures, gating: list[ProductJudge]) -> Iterator[Finding]:
    partial = [judge for judge in gating if judge.unjudged]
    problems = [problem for judge in partial for problem in judge.problems]
    shares = [(each.name, f"judged {each.judged:,} of {each.judged + each.unjudged:,}") for each in partial]
    for names, share in by_reason(shares):
        reason = f"{names} {share}"
        yield _unjudged("product_unjudged", f"{reason} product traces", reason, problems)

    whole = {judge.name for judge in gating if not judge.unjudged}
    lacking = [each for each in product.against_base or () if each.unjudged and each.judge in whole]
    problems = [problem for judge in lacking for problem in judge.base_problems]
    for names, trials in by_reason((each.judge, pluralize(each.unjudged, "trial")) for each in lacking):
        reason = f"{names} gave no verdict on {trials} of the base"
        yield _unjudged("base_unjudged", "the comparison with the base lacks verdicts", reason, problems)


def _unjudged(kind: str, headline: str, reason: str, problems: Sequence[Problem]) -> Finding:
    """Verdicts are missing, after these errors. Where there were none, the model was never asked."""
    if not problems:
        # At a terminal, the reader can set a key. On a fork's pull request, nobody can.
        return gap(kind, headline, reason, _GIVE_KEY, "on_github")
    cause = mode(problem.cause for problem in problems)
    advice = Advice(text=f"Fix the cause: {cause}. Another run asks only for the missing verdicts.")
    return gap(kind, headline, reason, advice, offer_after_errors([cause]))
