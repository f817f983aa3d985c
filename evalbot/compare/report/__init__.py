"""The outline of a comparison: the recommendation, one table, and how the variants differ.

A page adds every variant's traces.
"""

from collections.abc import Iterator

from evalbot.compare.report.differences import differences_section
from evalbot.compare.report.recommendation import explanation, headline
from evalbot.compare.report.tables import ranking_table, sweep_section
from evalbot.compare.report.traces import applied_section, variant_details
from evalbot.compare.result import Experiment
from evalbot.core.vocabulary import pluralize
from evalbot.report import blocks as b


def outline(result: Experiment) -> b.Outline:
    """The report's blocks. Without any answer, as in a dry run, it has no figures."""
    summary: list[b.Block] = [b.Paragraph(paragraph) for paragraph in explanation(result)]
    small_print = b.Paragraph(" ".join([*_scope(result), *result.notes]), small=True)
    if not result.has_answers:
        return b.Outline(headline(result), [*summary, small_print], footer=result.usage.in_words)
    summary += [ranking_table(result), b.Bullets(list(_ruled_out(result))), small_print]
    footer = f"{result.usage.in_words} The table's tokens and costs include answers from earlier runs."
    return b.Outline(headline(result), summary, list(_body(result)), footer)


def _ruled_out(result: Experiment) -> Iterator[str]:
    for variant in result.variants:
        if variant.obstacles:
            yield f"`{variant.name}` is ruled out: {'; '.join(variant.obstacles)}."


def _scope(result: Experiment) -> Iterator[str]:
    """Sentences on what the variants were measured on."""
    sample = result.sample
    noun = "`dev` trace" if sample.split == "dev" else "trace"
    traces = pluralize(sample.drawn_from, noun)
    if sample.size < sample.drawn_from:
        traces = f"{sample.size:,} of {traces} (seed {sample.seed})"
    misses = pluralize(result.sample_budget["missed"], "miss", "misses")
    false_alarms = pluralize(result.sample_budget["false_alarms"], "false alarm")
    yield f"Measured on {traces}, whose share of the budget is {misses} and {false_alarms}."
    if result.reference:
        yield f"The labels are the verdicts of the judge `{result.reference}`, not people's."


def _body(result: Experiment) -> Iterator[b.Block]:
    yield from differences_section(result)
    if result.applied:
        yield applied_section(result, result.applied)
    if result.sweep:
        yield sweep_section(result.sweep)
    yield variant_details(result)
