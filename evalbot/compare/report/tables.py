"""The two tables of a comparison: the variants, and a cascade at each minimum confidence."""

from collections.abc import Iterator, Sequence

from evalbot.compare.result import Experiment, Sweep, SweepPoint, VariantResult
from evalbot.core.vocabulary import SEVERITIES, Severity, pluralize
from evalbot.report import blocks as b

_UNKNOWN = "–"
_Row = VariantResult | SweepPoint


def ranking_table(result: Experiment) -> b.Table:
    """A row for each variant, the winner first."""
    variants = result.winner_first
    severities = _severities_in(variants)
    header = ["variant", "qualifies", *_header(severities)]
    rows: list[list[str | b.Toned]] = []
    for variant in variants:
        rows.append([f"`{variant.name}`", _qualifies(variant, result), *_figures(variant, severities)])
    if any(variant.difference for variant in variants):
        header += ["fixed", "newly wrong"]
        for row, variant in zip(rows, variants, strict=True):
            row += _changed_verdicts(variant)
    return b.Table(header, rows, text_columns=2)


def sweep_section(sweep: Sweep) -> b.Section:
    """A row for each minimum confidence, and one for the last stage alone."""
    points = [*sweep.points, sweep.last_stage_alone]
    severities = _severities_in(points)
    rows = []
    for point in points:
        rows.append([_name_of(point, sweep), *_figures(point, severities), f"{point.share_escalated:.0%}"])
    table = b.Table(["minimum", *_header(severities), "escalated"], rows)
    notes = b.Paragraph(" ".join(_notes_on(sweep)), small=True)
    stages = " → ".join(f"`{stage}`" for stage in sweep.stages)
    return b.Section("Minimum confidence", [table, notes], note=stages)


def _qualifies(variant: VariantResult, result: Experiment) -> b.Toned:
    if variant.obstacles:
        return b.Toned("no", "bad")
    if variant is result.winner:
        return b.Toned("chosen", "good")
    return b.Toned("yes")


def _changed_verdicts(variant: VariantResult) -> list[str]:
    """How many of the current judge's mistakes it fixes, and how many new ones it makes."""
    if variant.difference is None:
        return [_UNKNOWN, _UNKNOWN]
    return [f"{len(variant.difference.fixed):,}", f"{len(variant.difference.broken):,}"]


def _severities_in(rows: Sequence[_Row]) -> list[Severity]:
    return [severity for severity in SEVERITIES if any(row.severity[severity] for row in rows)]


def _header(severities: Sequence[Severity]) -> list[str]:
    return [*severities, "misses", "false alarms", "tokens", "cost"]


def _figures(row: _Row, severities: Sequence[Severity]) -> list[str]:
    """The cells under `_header`. A `+` marks a count that the missing verdicts could raise."""
    counts = [row.severity[severity] for severity in severities]
    counts += [row.matrix.missed, row.matrix.false_alarms]
    mark = "" if row.is_complete else "+"
    return [*(f"{count:,}{mark}" for count in counts), _tokens(row.total_tokens), _dollars(row.cost)]


def _tokens(total: int | None) -> str:
    if total is None:
        return _UNKNOWN
    return f"{total:,}"


def _dollars(cost: float | None) -> str:
    if cost is None:
        return _UNKNOWN
    if cost >= 1:
        return f"${cost:,.2f}"
    if cost >= 0.001:
        return f"${cost:.4f}"
    return f"${cost:.6f}"


def _name_of(point: SweepPoint, sweep: Sweep) -> str:
    if point.min_confidence is None:
        return f"`{sweep.stages[-1]}` alone"
    if point.min_confidence == sweep.configured:
        return f"{point.min_confidence:g} (current)"
    return f"{point.min_confidence:g}"


def _notes_on(sweep: Sweep) -> Iterator[str]:
    if sweep.confidence_from:
        yield f"Confidence comes from {' and '.join(sweep.confidence_from)}."
    for stage, causes in sweep.errors.items():
        for cause, count in causes.items():
            yield f"`{stage}` gave {pluralize(count, 'error')}, which the tokens and cost leave out: {cause}."
