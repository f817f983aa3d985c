"""The headline of a comparison, and the sentences that explain it."""

from collections import Counter
from collections.abc import Iterator

from evalbot.compare.result import Basis, Difference, Experiment, Sweep, VariantResult
from evalbot.core.errors import listed
from evalbot.core.vocabulary import pluralize

_REASONS: dict[Basis, str] = {
    "only": "It is the only variant that qualifies, with no FATAL mistake and within budget.",
    "cost": "Of the variants that qualify, it is the best rubric on the cheapest model.",
    "tokens": "Of the variants that qualify, it takes the fewest tokens.",
    "rank": "Of the variants that qualify, it makes the fewest serious mistakes.",
}


def headline(result: Experiment) -> str:
    """Which variant to use."""
    judge = f"`{result.judge}`"
    if result.usage.planned_calls:
        return f"Comparing {judge} would take at least {pluralize(result.usage.planned_calls, 'call')}"
    if result.winner is None:
        return f"No variant of {judge} can be recommended"
    if result.winner.current:
        return f"Keep {judge} as it is"
    if result.applied:
        return f"Applied to {judge}: `{result.recommended}`"
    return f"Recommended for {judge}: `{result.recommended}`"


def explanation(result: Experiment) -> Iterator[str]:
    """The paragraphs under the headline."""
    winner = result.winner
    if result.stopped:
        yield result.stopped
    if result.applied and result.applied.status != "pass":
        yield f"With `test` counted too, the gate is `{result.applied.status}`."
    if len(result.variants) == 1:
        yield "No other variant was tried. Name some with `--prompt`, `--model` or `--min-confidence`."
    elif winner:
        yield " ".join(_why_it_won(result, winner))
    if winner and _awaits_applying(result, winner):
        yield from _expected_overruns(result, winner)
    if result.sweep and not winner:
        yield from _lowest_minimum(result.sweep)


def difference_in_words(difference: Difference) -> str:
    """How a variant's verdicts differ from the current judge's, and whether that could be chance."""
    if difference.mcnemar_p is None:
        return "It gives the current judge's verdict on every trace."
    fixed = pluralize(len(difference.fixed), "mistake")
    flips = f"Against the current judge it fixes {fixed} and makes {len(difference.broken):,} new"
    if difference.within_noise:
        return f"{flips}, which is within noise."
    return f"{flips}, which is more than noise."


def _awaits_applying(result: Experiment, winner: VariantResult) -> bool:
    return not winner.current and not result.applied


def _why_it_won(result: Experiment, winner: VariantResult) -> Iterator[str]:
    assert result.basis
    yield _REASONS[result.basis]
    lacks_price = any(variant.cost is None and "model" in variant.changes for variant in result.variants)
    if result.basis == "rank" and lacks_price:
        yield "To choose between models by cost, set `prices` in the config."
    tied = _tied_with(winner, result)
    if tied:
        preferred = "the first rubric named" if "prompt" in winner.changes else "the current rubric"
        yield f"It ties with {listed(tied)}, and a tie goes to {preferred}."
    if winner.difference:
        yield difference_in_words(winner.difference)
    if _awaits_applying(result, winner):
        yield "`--apply` writes it to the config."


def _tied_with(winner: VariantResult, result: Experiment) -> list[str]:
    """The other rubrics that qualify on the winner's model, with the same rank."""
    tied = []
    for variant in result.variants:
        is_equal = variant.rank == winner.rank and variant.model_choice == winner.model_choice
        if is_equal and variant is not winner and not variant.obstacles:
            tied.append(variant.name)
    return tied


def _expected_overruns(result: Experiment, winner: VariantResult) -> Iterator[str]:
    """Warns where the winner's rate fits the sample's budget only because that was rounded up."""
    sample = result.sample
    mistakes = Counter(case.cell for case in winner.disagreements if not case.waiver)
    for cell, count in mistakes.items():
        expected = round(count * sample.counted / sample.size)
        if expected > result.budget[cell]:
            yield (
                f"Expect the gate to block: at this rate, all {sample.counted:,} counted traces would give "
                f"about {expected:,} {cell.replace('_', ' ')}, against a budget of {result.budget[cell]:,}."
            )


def _lowest_minimum(sweep: Sweep) -> Iterator[str]:
    fitting = [point.min_confidence for point in sweep.points if point.within_budget]
    if fitting and fitting[0] != sweep.configured:
        yield f"The lowest minimum that is within budget on this sample is `--min-confidence {fitting[0]:g}`."
