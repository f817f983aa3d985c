"""The outline of a comparison: the recommendation and one table. A page adds every variant's traces."""

from collections import Counter
from collections.abc import Iterator, Sequence

from evalbot.compare.result import Applied, Basis, Difference, Experiment, Sweep, SweepPoint, VariantResult
from evalbot.core.errors import listed
from evalbot.core.vocabulary import SEVERITIES, pluralize
from evalbot.gate.report.items import case_item, problem_item
from evalbot.gate.result.judge import Case
from evalbot.gate.result.parts import Matrix
from evalbot.report import blocks as b

_BASES: dict[Basis, str] = {
    "only": "It is the only variant that qualifies: no FATAL, and within budget.",
    "cost": "It is the cheapest that qualifies, taking the best rubric for each model.",
    "tokens": "It takes the fewest tokens of those that qualify.",
    "rank": "It ranks best of those that qualify.",
}


def outline(result: Experiment) -> b.Outline:
    summary: list[b.Block] = [*map(b.Paragraph, _findings(result))]
    if result.has_answers:
        ruled_out = [
            f"`{v.name}` is ruled out: {'; '.join(v.obstacles)}." for v in result.variants if v.obstacles
        ]
        summary += [_ranking(result), b.Bullets(ruled_out)]
    summary.append(b.Paragraph(" ".join([_scope(result), *result.notes]), small=True))
    footer = f"{result.usage.in_words}{' The table counts cached answers too.' if result.has_answers else ''}"
    return b.Outline(_headline(result), summary, list(_body(result)) if result.has_answers else (), footer)


def _headline(result: Experiment) -> str:
    if result.usage.planned_calls:
        return (
            f"Comparing `{result.judge}` would take at least {pluralize(result.usage.planned_calls, 'call')}"
        )
    if result.winner is None:
        return f"No variant of `{result.judge}` can be recommended"
    if result.winner.current:
        return f"Keep `{result.judge}` as it is"
    return f"{'Applied to' if result.applied else 'Recommended for'} `{result.judge}`: `{result.recommended}`"


def _findings(result: Experiment) -> Iterator[str]:
    winner = result.winner
    yield result.stopped or ""
    if result.applied and result.applied.status != "pass":
        yield f"With `test` counted too, the gate is `{result.applied.status}`."
    if len(result.variants) == 1:
        yield "No other variant was tried. Name some with `--prompt`, `--model` or `--min-confidence`."
    elif winner and result.basis:
        sentences = [_BASES[result.basis]]
        if result.basis == "rank" and any(v.cost is None and "model" in v.changes for v in result.variants):
            sentences.append("To choose between models by cost, set `prices`.")
        alike = (v for v in result.variants if v is not winner and not v.obstacles)
        if tied := [v.name for v in alike if (v.rank, v.models) == (winner.rank, winner.models)]:
            first = "the first rubric named" if "prompt" in winner.changes else "the current rubric"
            sentences.append(f"It ties with {listed(tied)}, and a tie goes to {first}.")
        if winner.difference:
            sentences.append(_noise(winner.difference))
        if not (winner.current or result.applied):
            sentences.append("`--apply` writes it to the config.")
        yield " ".join(sentences)
    if winner and not (winner.current or result.applied):
        yield from _outlook(winner, result)
    if result.sweep and not winner:
        least = next((point.min_confidence for point in result.sweep.points if point.within_budget), None)
        if least not in (None, result.sweep.configured):
            yield f"The lowest minimum that is within budget on this sample is `--min-confidence {least:g}`."


def _outlook(winner: VariantResult, result: Experiment) -> Iterator[str]:
    """A share of the budget that was rounded up can be met at a rate that the whole cannot."""
    sample = result.sample
    for cell, count in Counter(case.cell for case in winner.disagreements if not case.waiver).items():
        if (expected := round(count * sample.counted / sample.size)) > result.budget[cell]:
            yield (
                f"Expect the gate to block: at this rate, all {sample.counted:,} counted traces would give "
                f"about {expected:,} {cell.replace('_', ' ')}, against a budget of {result.budget[cell]:,}."
            )


def _noise(difference: Difference) -> str:
    if difference.mcnemar_p is None:
        return "It gives the current judge's verdict on every trace."
    fixed, broken = len(difference.fixed), len(difference.broken)
    return (
        f"Against the current judge it fixes {fixed:,} and breaks {broken:,}, "
        f"which is {'within' if difference.within_noise else 'more than'} noise."
    )


def _scope(result: Experiment) -> str:
    sample, share = result.sample, result.sample_budget
    traces = pluralize(sample.drawn_from, "`dev` trace" if sample.split == "dev" else "trace")
    drawn = f"{sample.size:,} of {traces} (seed {sample.seed})" if sample.size < sample.drawn_from else traces
    labels = f" The labels are the verdicts of the judge `{result.reference}`, not people's."
    return (
        f"Ranked by the worst mistakes on {drawn}, whose share of the budget is {share['missed']:,} missed "
        f"and {pluralize(share['false_alarms'], 'false alarm')}.{labels if result.reference else ''}"
    )


def _ranking(result: Experiment) -> b.Table:
    header, figures = _figures(result.variants)
    rows: list[list[str | b.Toned]] = []
    for variant, row in zip(result.variants, figures, strict=True):
        verdict = "no" if variant.obstacles else "chosen" if variant is result.winner else "yes"
        rows.append([f"`{variant.name}`", b.Toned(verdict, "bad" if variant.obstacles else "good"), *row])
    return b.Table(["variant", "qualifies", *header], rows, text_columns=2)


def _figures(tried: Sequence[VariantResult | SweepPoint]) -> tuple[list[str], list[list[str]]]:
    """A header, and a row for each. A `+` marks counts that lack verdicts."""
    severities = [severity for severity in SEVERITIES if any(each.severity[severity] for each in tried)]
    rows = []
    for each in tried:
        counts = [*(each.severity[s] for s in severities), each.matrix.missed, each.matrix.false_alarms]
        tokens = "–" if each.total_tokens is None else f"{each.total_tokens:,}"
        rows.append([*(f"{n:,}{'' if each.is_whole else '+'}" for n in counts), tokens, _dollars(each.cost)])
    return [*severities, "misses", "false alarms", "tokens", "cost"], rows


def _dollars(cost: float | None) -> str:
    return "–" if cost is None else f"${cost:,.{2 if cost >= 1 else 4 if cost >= 0.001 else 6}f}"


def _body(result: Experiment) -> Iterator[b.Block]:
    truth = "reference" if result.reference else "label"
    if result.applied:
        yield _applied(result.applied, truth)
    if result.sweep:
        yield _sweep(result.sweep)
    variants = [_variant(variant, truth, variant is result.winner) for variant in result.variants]
    # Away from a page, only the winner's flips and each variant's errors follow the table.
    flips = _traces(result.winner, []) if result.winner else b.Bullets([])
    errors = [f"`{variant.name}`: {error}" for variant in result.variants for error in _errors(variant)]
    yield b.Drawing("evalbot.compare", "variants.html.j2", {"variants": variants}, [b.Bullets(errors), flips])


def _applied(done: Applied, truth: str) -> b.Section:
    wrote = f"Wrote {listed(done.files_written)}" if done.files_written else "No file had to change"
    reasons = f": {'; '.join(done.reasons)}" if done.reasons else ""
    lines = [
        f"{wrote}, reusing {pluralize(done.reused, 'verdict')}." if done.reused else f"{wrote}.",
        f"On every counted trace, the gate's status is `{done.status}`{reasons}.",
    ]
    if done.also_stale:
        lines.append(f"Built on this change, and in need of `evalbot run`: {listed(done.also_stale)}.")
    on_test: b.Block = b.Paragraph("There is no verdict on a `test` trace to report.")
    if done.test:
        items = [
            case_item(c, ["wrong"] if c.severity else [])
            for c in (*done.test_mistakes, *done.test_agreements)
        ]
        blocks: list[b.Block] = [b.Paragraph("On `test`:"), _matrix(done.test, done.test_mistakes, truth)]
        on_test = b.Explorer(blocks, items, {"wrong": "Mistakes on test"})
    return b.Section("After applying", [b.Bullets(lines), on_test], tone=done.status)


def _sweep(sweep: Sweep) -> b.Section:
    points = [*sweep.points, sweep.last_stage_alone]
    names = [
        f"{p.min_confidence:g}{' (current)' * (p.min_confidence == sweep.configured)}" for p in sweep.points
    ]
    header, figures = _figures(points)
    rows = [
        [name, *row, f"{point.share_escalated:.0%}"]
        for name, row, point in zip([*names, f"`{sweep.stages[-1]}` alone"], figures, points, strict=True)
    ]
    notes = [f"Confidence comes from {' and '.join(sweep.confidence_from)}."] if sweep.confidence_from else []
    notes += [
        f"`{stage}` gave {pluralize(count, 'error')}, not in the tokens or cost: {cause}."
        for stage, causes in sweep.errors.items()
        for cause, count in causes.items()
    ]
    blocks = b.Table(["minimum", *header, "escalated"], rows), b.Paragraph(" ".join(notes), small=True)
    return b.Section("Minimum confidence", blocks, note=" → ".join(f"`{stage}`" for stage in sweep.stages))


def _variant(variant: VariantResult, truth: str, chosen: bool) -> b.Section:
    counts, remarks = [], list(_errors(variant))
    if variant.errors:
        counts.append(b.Count("errors", f"{variant.errors:,}", "without a verdict", tone="warn"))
    if variant.escalated is not None:
        remarks.append(f"Escalated {variant.escalated:,} of {variant.matrix.total:,}.")
    if flips := variant.difference:
        remarks.append(_noise(flips))
        groups = (("fixed", flips.fixed, "good"), ("broken", flips.broken, "bad"))
        counts += [b.Count(key, f"{len(cases):,}", key, tone=tone) for key, cases, tone in groups if cases]
    blocks: list[b.Block] = [
        _matrix(variant.matrix, variant.disagreements, truth),
        b.Counts(counts),
        b.Paragraph(" ".join(remarks)),
    ]
    note = "recommended" if chosen else f"rank {variant.rank}" if variant.rank else "not ranked"
    return b.Section(f"`{variant.name}`", [_traces(variant, blocks)], "good" if chosen else "", note)


def _traces(variant: VariantResult, blocks: Sequence[b.Block]) -> b.Explorer:
    items = {case.id: case_item(case) for case in (*variant.disagreements, *variant.agreements)}
    if flips := variant.difference:
        items |= {shift.id: case_item(shift, ["broken"]) for shift in flips.broken}
        items |= {shift.id: case_item(shift, ["fixed"]) for shift in flips.fixed}
    lists = {"broken": "What it breaks", "fixed": "What it fixes"}
    return b.Explorer(blocks, [*items.values(), *map(problem_item, variant.problems)], lists)


def _errors(variant: VariantResult) -> Iterator[str]:
    for cause, count in Counter(problem.cause for problem in variant.problems).items():
        yield f"{pluralize(count, 'error')}: {cause}."


def _matrix(matrix: Matrix, mistakes: Sequence[Case], truth: str) -> b.CountGrid:
    tones = {str(case.cell): "FATAL" for case in mistakes if case.severity == "FATAL" and not case.waiver}
    return b.confusion_matrix(dict(matrix), tones=tones, truth=truth)
