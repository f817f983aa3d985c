"""The matrices of a comparison, with the traces behind their counts."""

from collections import Counter
from collections.abc import Iterator, Sequence

from evalbot.compare.report.recommendation import difference_in_words
from evalbot.compare.result import Applied, Experiment, VariantResult
from evalbot.core.errors import listed
from evalbot.core.vocabulary import pluralize
from evalbot.gate.report.items import case_item, problem_item
from evalbot.gate.result.judge import Case
from evalbot.gate.result.parts import Matrix
from evalbot.report import blocks as b


def variant_details(result: Experiment) -> b.Drawing:
    """On a page, a section for each variant. Elsewhere, only the errors and what the winner changes."""
    sections = [_variant_section(result, variant) for variant in result.winner_first]
    errors = [f"`{variant.name}`: {error}" for variant in result.variants for error in _errors(variant)]
    in_text: list[b.Block] = [b.Bullets(errors)]
    if result.winner:
        in_text.append(_explorer(result.winner, blocks=[]))
    return b.Drawing("evalbot.compare", "variants.html.j2", {"variants": sections}, in_text)


def applied_section(result: Experiment, applied: Applied) -> b.Section:
    """What was written, and how the winner does on `test`."""
    on_test: b.Block = b.Paragraph("No `test` trace has a verdict.")
    if applied.test:
        items = [case_item(case, ["wrong"]) for case in applied.test_mistakes]
        items += map(case_item, applied.test_agreements)
        matrix = _matrix(result, applied.test, applied.test_mistakes)
        on_test = b.Explorer([b.Paragraph("On `test`:"), matrix], items, {"wrong": "Mistakes on test"})
    return b.Section("After applying", [b.Bullets(list(_what_was_applied(applied))), on_test], applied.status)


def _what_was_applied(applied: Applied) -> Iterator[str]:
    if not applied.files_written:
        yield "No file had to change."
    elif applied.reused:
        yield f"Wrote {listed(applied.files_written)}, reusing {pluralize(applied.reused, 'verdict')}."
    else:
        yield f"Wrote {listed(applied.files_written)}."
    status = f"On all its golden traces, the judge's status is `{applied.status}`"
    if applied.reasons:
        status += f": {'; '.join(applied.reasons)}"
    yield f"{status}."
    if applied.also_stale:
        yield f"This also changes {listed(applied.also_stale)}, so run `evalbot run` before you commit."


def _variant_section(result: Experiment, variant: VariantResult) -> b.Section:
    matrix = _matrix(result, variant.matrix, variant.disagreements)
    blocks: list[b.Block] = [matrix, b.Counts(_counts(variant)), b.Paragraph(" ".join(_remarks(variant)))]
    title = f"`{variant.name}`"
    explorer = _explorer(variant, blocks)
    if variant is result.winner:
        return b.Section(title, [explorer], "good", "recommended")
    if variant.rank:
        return b.Section(title, [explorer], note=f"rank {variant.rank}")
    return b.Section(title, [explorer], note="not ranked")


def _counts(variant: VariantResult) -> list[b.Count]:
    counts = []
    difference = variant.difference
    if variant.errors:
        counts.append(b.Count("errors", f"{variant.errors:,}", "without a verdict", tone="warn"))
    if difference and difference.fixed:
        counts.append(b.Count("fixed", f"{len(difference.fixed):,}", "fixed", tone="good"))
    if difference and difference.broken:
        counts.append(b.Count("broken", f"{len(difference.broken):,}", "newly wrong", tone="bad"))
    return counts


def _remarks(variant: VariantResult) -> Iterator[str]:
    yield from _errors(variant)
    if variant.escalated is not None:
        yield f"{variant.escalated:,} of {pluralize(variant.matrix.total, 'trace')} went to a later stage."
    if variant.difference:
        yield difference_in_words(variant.difference)


def _explorer(variant: VariantResult, blocks: Sequence[b.Block]) -> b.Explorer:
    items = {case.id: case_item(case) for case in (*variant.disagreements, *variant.agreements)}
    if variant.difference:
        items |= {shift.id: case_item(shift, ["broken"]) for shift in variant.difference.broken}
        items |= {shift.id: case_item(shift, ["fixed"]) for shift in variant.difference.fixed}
    titles = {"broken": "What it newly gets wrong", "fixed": "What it fixes"}
    return b.Explorer(blocks, [*items.values(), *map(problem_item, variant.problems)], titles)


def _errors(variant: VariantResult) -> Iterator[str]:
    for cause, count in Counter(problem.cause for problem in variant.problems).items():
        yield f"{pluralize(count, 'error')}: {cause}."


def _matrix(result: Experiment, matrix: Matrix, mistakes: Sequence[Case]) -> b.CountGrid:
    tones = {str(case.cell): "FATAL" for case in mistakes if case.severity == "FATAL" and not case.waiver}
    truth = "reference" if result.reference else "label"
    return b.confusion_matrix(dict(matrix), tones=tones, truth=truth)
