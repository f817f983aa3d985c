"""The outline of `align`'s report: the conclusion, then `dev`, the edit and `test`."""

from collections import Counter
from collections.abc import Iterator, Sequence

from evalbot.align.report.conclusion import explanation, files_in_words, headline
from evalbot.align.report.dev import dev_section, doubtful_labels_section
from evalbot.align.result import Alignment, HeldOutResult
from evalbot.core.vocabulary import SEVERITIES, pluralize
from evalbot.gate.result.parts import Matrix, SeverityCounts
from evalbot.report import blocks as b

_HOW_TO_APPLY = (b.Paragraph("To write it, run the same command with `--apply`. That makes no new call."),)
_WITHHELD = b.Paragraph(
    "`quote: none` withholds it here, since the writer read traces and notes. "
    "Outside CI, the text report shows it."
)


def outline(result: Alignment, how_to_apply: Sequence[b.Block] = _HOW_TO_APPLY) -> b.Outline:
    """The report's blocks. The bot gives its own `how_to_apply`."""
    summary: list[b.Block] = [b.Paragraph(paragraph) for paragraph in explanation(result)]
    summary += [b.Notice(result.notes), b.Paragraph(files_in_words(result), small=True)]
    footer = result.usage.in_words
    if result.usage.planned_calls and result.max_calls:
        footer += f" It would stop at {result.max_calls:,}."
    return b.Outline(headline(result), summary, list(_sections(result, how_to_apply)), footer, result.status)


def _sections(result: Alignment, how_to_apply: Sequence[b.Block]) -> Iterator[b.Section]:
    if result.dev and result.causes:
        yield dev_section(result, result.dev)
    if result.diff or result.test:
        yield _edit_section(result, how_to_apply)
    if result.test:
        yield _test_section(result.test)
    if result.doubtful_labels:
        yield doubtful_labels_section(result)
    reasons = Counter(attempt.dropped for attempt in result.attempts if attempt.dropped)
    if reasons:
        lines = [f"{pluralize(count, 'edit')}: {why.rstrip('.')}." for why, count in reasons.most_common()]
        note = f"{reasons.total():,} of {len(result.attempts):,} tried"
        yield b.Section("Edits that were dropped", [b.Bullets(lines)], note=note, folded=True)


def _edit_section(result: Alignment, how_to_apply: Sequence[b.Block]) -> b.Section:
    blocks: list[b.Block] = [b.Code(result.diff, "diff") if result.diff else _WITHHELD]
    if result.can_be_applied and not result.applied:
        blocks += how_to_apply
    return b.Section("The edit", blocks)


def _test_section(test: HeldOutResult) -> b.Section:
    before = _column("Before", test.before, test.severity_before)
    after = _column("After", test.after, test.severity_after)
    return b.Section(
        "On `test`", [b.Columns([before, after])], note=pluralize(test.after.total, "held-out trace")
    )


def _column(title: str, matrix: Matrix, mistakes: SeverityCounts) -> list[b.Block]:
    counts = [f"{mistakes[severity]:,} {severity}" for severity in SEVERITIES if mistakes[severity]]
    return [b.Paragraph(f"{title}: {', '.join(counts) or 'no mistake'}"), b.confusion_matrix(dict(matrix))]
